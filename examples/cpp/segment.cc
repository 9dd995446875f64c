// Segments an image from a few labelled slices, and saves the labels as compressed NIfTI:
//
//   cmake -S . -B build && cmake --build build
//   build/segment 127.0.0.1:7400 image.nii.gz seeds.nii.gz labels.nii.gz

#include <tomoseg/client/client.h>

#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: segment HOST:PORT IMAGE SEEDS OUT.nii.gz\n";
    return 2;
  }
  tomoseg::Client client(argv[1]);

  tomoseg::v1::JobSpec spec;
  spec.mutable_seeded();  // The kind of job, with its default settings.
  const std::vector<tomoseg::LocalInput> inputs = {{"image", argv[2]}, {"seeds", argv[3]}};
  const tomoseg::v1::Job job = client.Wait(client.Submit(spec, inputs).id());
  if (job.state() != tomoseg::v1::Job::STATE_SUCCEEDED) {
    std::cerr << "the job did not succeed: " << job.error().ShortDebugString() << '\n';
    return 1;
  }

  for (const auto& output : job.outputs()) {
    if (output.role() == "labels") client.Download(output.blob(), tomoseg::File::Create(argv[4]));
  }
  std::cout << job.report().DebugString();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

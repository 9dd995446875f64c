// The grammar of the commands that start from the user's labels.

#include <sstream>

#include "client/cli/grammar.h"

namespace tomoseg {
namespace {

/// Gives a part of the spec, and so chooses the job's kind, only when an option needs it.
template <typename Message>
using Lazy = std::function<Message*()>;
using Run = std::function<void()>;

v1::Axis AxisNamed(const std::string& name) {
  const size_t axis = name.size() == 1 ? std::string_view("xyzt").find(name[0]) : std::string::npos;
  if (axis == std::string::npos) throw CLI::ValidationError(name + " is not x, y, z or t");
  return static_cast<v1::Axis>(axis);
}

v1::Slice SliceNamed(const std::string& text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) throw CLI::ValidationError("write " + text + " as AXIS:N");
  v1::Slice slice;
  slice.set_axis(AxisNamed(text.substr(0, colon)));
  slice.set_index(Decimal("the slice", text.substr(colon + 1), 0));
  return slice;
}

/// A range for each axis in turn, as NumPy writes them.
void ReadRegion(const std::string& text, v1::LabelOptions& options) {
  std::istringstream ranges(text);
  for (std::string one; std::getline(ranges, one, ',');) {
    const size_t colon = one.find(':');
    const auto axis = static_cast<v1::Axis>(options.region_size());
    if (colon == std::string::npos || axis == v1::AXIS_T) {
      throw CLI::ValidationError("--roi", "write it as X0:X1,Y0:Y1,Z0:Z1");
    }
    v1::Range& range = *options.add_region();
    range.set_axis(axis);
    if (colon > 0) range.set_begin(Decimal("--roi", one.substr(0, colon), 0));
    if (colon + 1 < one.size()) range.set_end(Decimal("--roi", one.substr(colon + 1), 0));
  }
}

CLI::Option* AddReal(CLI::App& command, const std::string& name,
                     const std::function<void(double)>& set, const std::string& help) {
  return command.add_option_function<double>(name, set, help)->type_name("X");
}

/// For a SeededSpec or a CorrectSpec.
template <typename Spec>
void AddSeedOptions(CLI::App& command, const Lazy<Spec>& spec) {
  using Seeded = v1::SeededSpec;
  AddChoice<Seeded::SeedsAs>(
      command, "--seeds-as",
      {{"auto", Seeded::SEEDS_AS_AUTO},
       {"slices", Seeded::SEEDS_AS_SLICES},
       {"scribbles", Seeded::SEEDS_AS_SCRIBBLES}},
      [=](auto kind) { spec()->set_seeds_as(kind); },
      "In a labelled slice 0 is background; around scribbles it is unknown");
  AddList(
      command, "--axes", [=](const std::string& name) { spec()->add_axes(AxisNamed(name)); },
      "The axes along which slices were labelled, such as z or x,z")
      ->type_name("AXES");
  AddList(
      command, "--background-slices",
      [=](const std::string& text) { *spec()->add_background_slices() = SliceNamed(text); },
      "Slices that are all background, such as z:0,z:99")
      ->type_name("SLICES");
  AddNumber(
      command, "--from", 0, [=](uint32_t time) { spec()->set_time_point(time); },
      "The time point of a 4D image that 3D seeds belong to");
}

void AddShapeOptions(CLI::App& command, const Lazy<v1::ShapeParameters>& shapes) {
  AddReal(
      command, "--k", [=](double k) { shapes()->set_k(k); },
      "Active shapes: the share of the local models, from 0 to 1");
  AddReal(
      command, "--alpha", [=](double alpha) { shapes()->set_alpha(alpha); },
      "Active shapes: the cost of border; more is smoother");
  AddReal(
      command, "--radius", [=](double radius) { shapes()->set_radius_mm(radius); },
      "Active shapes: the reach of the local models [from the image]")
      ->type_name("MM");
}

void AddLabelOptions(CLI::App& command, const Lazy<v1::LabelOptions>& options) {
  const auto usually = [](const char* value, CLI::Option* option) {
    option->expected(0, 1)->default_str(value);
  };
  usually("1", AddReal(
                   command, "--smooth", [=](double width) { options()->set_smooth(width); },
                   "Smooth the borders, over about X voxels"));
  usually("0.1", AddReal(
                     command, "--remove-islands",
                     [=](double share) { options()->set_remove_islands(share); },
                     "Remove pieces below the share X of their label's largest"));
  usually("0.9",
          AddReal(
              command, "--fill-holes", [=](double share) { options()->set_fill_holes(share); },
              "Fill holes below the share X of their label"));
  AddList(
      command, "--only",
      [=](const std::string& label) { options()->add_only(Decimal("--only", label, 1)); },
      "Read all other labels as 0")
      ->type_name("LABELS");
  AddList(
      command, "--ignore",
      [=](const std::string& label) { options()->add_ignore(Decimal("--ignore", label, 1)); },
      "Read these labels as 0")
      ->type_name("LABELS");
  command
      .add_option_function<std::string>(
          "--roi", [=](const std::string& text) { ReadRegion(text, *options()); },
          "Segment only this box of voxels; ends are left out, as in NumPy")
      ->type_name("X0:X1,Y0:Y1,Z0:Z1");
}

/// What the kinds with settings of their own have in common.
template <typename Spec>
void AddSettings(CLI::App& command, const Lazy<Spec>& spec) {
  AddShapeOptions(command, [=] { return spec()->mutable_shapes(); });
  AddLabelOptions(command, [=] { return spec()->mutable_label_options(); });
}

/// The labels that a command starts from.
void AddLabels(CLI::App& command, Arguments& arguments, const std::string& name,
               const std::string& role, const std::string& help) {
  AddInput(command, arguments, name, role, help);
  AddReading(command, arguments, role);
  AddSegments(command, arguments, role);
}

template <typename Spec>
void AddRun(CLI::App& command, Arguments& arguments, const Lazy<Spec>& spec, const Run& run) {
  AddOutputs(command, arguments);
  AddTimePoints(command, arguments);
  command.callback([=] {
    spec();
    run();
  });
}

void AddSeeded(CLI::App& app, Arguments& arguments, const Run& run) {
  using Spec = v1::SeededSpec;
  CLI::App& command = *app.add_subcommand("seeded", "Segment from labelled slices or scribbles");
  const Lazy<Spec> spec = [&arguments] { return arguments.spec.mutable_seeded(); };
  AddImage(command, arguments, "IMAGE");
  AddLabels(command, arguments, "SEEDS", "seeds", "Labels from 0 to 65,535");
  AddRun(command, arguments, spec, run);
  AddUncertainty(command, arguments);
  AddChoice<Spec::Method>(
      command, "--method", {{"auto", Spec::METHOD_AUTO}, {"walks", Spec::METHOD_WALKS}},
      [=](auto method) { spec()->set_method(method); }, "");
  AddNumber(
      command, "--walks", 1, [=](uint32_t walks) { spec()->set_walks(walks); },
      "Walks from each seed [from the gaps between seeds]");
  AddNumber(
      command, "--steps", 1, [=](uint32_t steps) { spec()->set_steps(steps); },
      "Steps in each walk [from the gaps between seeds]");
  command.add_flag_callback(
      "--refine", [=] { spec()->set_refine(true); }, "Follow with active shapes");
  AddSeedOptions(command, spec);
  AddSettings(command, spec);
}

void AddCorrect(CLI::App& app, Arguments& arguments, const Run& run) {
  CLI::App& command = *app.add_subcommand("correct", "Redo a seeded job with edited seeds");
  const Lazy<v1::CorrectSpec> spec = [&arguments] { return arguments.spec.mutable_correct(); };
  command
      .add_option_function<std::string>(
          "JOB", [=](const std::string& id) { spec()->set_job(id); },
          "The job whose image and settings are taken")
      ->required()
      ->type_name("");
  AddLabels(command, arguments, "SEEDS", "seeds", "The whole seed file, edited");
  AddRun(command, arguments, spec, run);
  AddUncertainty(command, arguments);
  AddSeedOptions(command, spec);
}

void AddRefine(CLI::App& app, Arguments& arguments, const Run& run) {
  CLI::App& command = *app.add_subcommand("refine", "Fit the borders of labels to the image");
  const Lazy<v1::RefineSpec> spec = [&arguments] { return arguments.spec.mutable_refine(); };
  AddImage(command, arguments, "IMAGE");
  AddLabels(command, arguments, "LABELS", "labels", "A whole segmentation; 0 is background");
  AddRun(command, arguments, spec, run);
  AddSettings(command, spec);
}

void AddTrack(CLI::App& app, Arguments& arguments, const Run& run) {
  using Spec = v1::TrackSpec;
  CLI::App& command = *app.add_subcommand("track", "Follow labels through time or slice by slice");
  const Lazy<Spec> spec = [&arguments] { return arguments.spec.mutable_track(); };
  AddImage(command, arguments, "IMAGE");
  AddLabels(command, arguments, "START", "start", "The labels of one step, or an edited result");
  AddRun(command, arguments, spec, run);
  AddNumber(
      command, "--from", 0, [=](uint32_t step) { spec()->set_start(step); },
      "The labelled time point or slice, counting from 0")
      ->required();
  AddChoice<v1::Axis>(
      command, "--along",
      {{"time", v1::AXIS_T}, {"x", v1::AXIS_X}, {"y", v1::AXIS_Y}, {"z", v1::AXIS_Z}},
      [=](auto axis) { spec()->set_along(axis); }, "[time]");
  AddChoice<Spec::Direction>(
      command, "--direction",
      {{"both", Spec::DIRECTION_BOTH},
       {"forward", Spec::DIRECTION_FORWARD},
       {"backward", Spec::DIRECTION_BACKWARD}},
      [=](auto direction) { spec()->set_direction(direction); },
      "Steps that are not tracked stay as in START [both]");
  AddNumber(
      command, "--to", 0, [=](uint32_t step) { spec()->set_end(step); },
      "Track only from --from to this step");
  AddSettings(command, spec);
}

}  // namespace

void AddLabelCommands(CLI::App& app, Arguments& arguments, const Run& run) {
  AddSeeded(app, arguments, run);
  AddCorrect(app, arguments, run);
  AddRefine(app, arguments, run);
  AddTrack(app, arguments, run);
}

}  // namespace tomoseg

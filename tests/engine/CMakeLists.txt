tomoseg_test(core SOURCES core/geometry_test.cc LIBRARIES tomoseg_core)
tomoseg_test(io SOURCES io/lab_files_test.cc io/round_trip_test.cc io/volume_file_test.cc
             LIBRARIES tomoseg_io)
tomoseg_test(stacks SOURCES io/stacks_test.cc LIBRARIES tomoseg_io)
tomoseg_test(seeds SOURCES seeds/options_test.cc seeds/placement_test.cc seeds/projection_test.cc
                           seeds/seeding_test.cc
             LIBRARIES tomoseg_seeds tomoseg_io)

find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
tomoseg_test(walk SOURCES walk/correction_test.cc walk/diffusion_test.cc walk/distribution_test.cc
             LIBRARIES tomoseg_cpu tomoseg_cpu_executor hwy::hwy TBB::tbb)
add_subdirectory(dicom)
add_subdirectory(shape)
add_subdirectory(vertebra/carving)
tomoseg_test(
  vertebra
  SOURCES vertebra/chain_test.cc vertebra/ct_check_test.cc vertebra/levels_test.cc
          vertebra/measures_test.cc vertebra/network_test.cc vertebra/ops_test.cc
          vertebra/scans_test.cc
  LIBRARIES tomoseg_cpu_network tomoseg_gpu_network tomoseg_gpu tomoseg_regions tomoseg_io)
tomoseg_test(
  fusion
  SOURCES fusion/assessment_test.cc fusion/auto_test.cc fusion/outlines_test.cc
          fusion/weights_test.cc
  LIBRARIES tomoseg_cpu tomoseg_gpu TBB::tbb)
tomoseg_test(filters SOURCES ops/filters_test.cc LIBRARIES tomoseg_cpu_executor)
tomoseg_test(ops SOURCES ops/preview_test.cc LIBRARIES tomoseg_ops)
tomoseg_test(cleanup SOURCES cleanup/cleanup_test.cc LIBRARIES tomoseg_cleanup tomoseg_regions)
add_subdirectory(io/fuzz)
tomoseg_test(surfaces SOURCES surfaces/surfaces_test.cc LIBRARIES tomoseg_surfaces)

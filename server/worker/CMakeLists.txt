tomoseg_program(
  tomoseg-worker
  SOURCES convert.cc
          dicom_inputs.cc
          dicom_outputs.cc
          example.cc
          inputs.cc
          inspect.cc
          main.cc
          results.cc
          scratch.cc
          seeded.cc
          segments.cc
          task.cc
          vertebrae.cc
          worker.cc
  LIBRARIES tomoseg_jobs tomoseg_io tomoseg_dicom tomoseg_cpu tomoseg_gpu)

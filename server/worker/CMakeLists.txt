tomoseg_program(
  tomoseg-worker
  SOURCES convert.cc
          example.cc
          main.cc
          results.cc
          scratch.cc
          seeded.cc
          task.cc
          worker.cc
  LIBRARIES tomoseg_jobs tomoseg_io tomoseg_cpu tomoseg_gpu)

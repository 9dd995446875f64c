tomoseg_library(teams SOURCES teams.cc PUBLIC tomoseg_jobs)

tomoseg_program(
  tomoseg-worker
  SOURCES cache.cc
          channels.cc
          convert.cc
          dicom_inputs.cc
          dicom_outputs.cc
          drawn_labels.cc
          example.cc
          given_labels.cc
          inputs.cc
          inspect.cc
          label_settings.cc
          label_writer.cc
          legend.cc
          main.cc
          outputs.cc
          parts.cc
          preview.cc
          read_options.cc
          refine.cc
          results.cc
          scratch.cc
          seed_input.cc
          seeded.cc
          seeded_auto.cc
          seeded_method.cc
          seeded_volume.cc
          seeded_walks.cc
          segments.cc
          series.cc
          shapes.cc
          surfaces.cc
          task.cc
          track.cc
          vertebrae.cc
          worker.cc
  LIBRARIES tomoseg_teams tomoseg_io tomoseg_archive tomoseg_cleanup tomoseg_dicom tomoseg_surfaces
            tomoseg_cpu tomoseg_gpu)

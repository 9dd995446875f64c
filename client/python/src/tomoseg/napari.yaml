name: tomoseg
display_name: tomoseg
categories: [Segmentation]
contributions:
  commands:
    - id: tomoseg.panel
      title: Segment from labelled slices
      python_name: tomoseg.napari_plugin.panel:Panel
  widgets:
    - command: tomoseg.panel
      display_name: Segment

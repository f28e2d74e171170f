name: springcut
display_name: springcut
categories: [Segmentation, Measurement, IO]
contributions:
  commands:
    - id: springcut.panel
      title: Segment with springcut
      python_name: springcut.napari.panel:Panel
    - id: springcut.read
      title: Read with scale and mask
      python_name: springcut.napari.reader:get_reader
  widgets:
    - command: springcut.panel
      display_name: Regions, classes and objects
  readers:
    - command: springcut.read
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.btf", "*.lsm", "*.stk", "*.svs", "*.png", "*.jpg", "*.jpeg",
         "*.jp2", "*.webp", "*.avif", "*.bmp", "*.vrt", "*.img", "*.nc", "*.npy", "*.zarr"]

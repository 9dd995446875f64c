"""The plug-in for napari, which the extra `napari` installs."""

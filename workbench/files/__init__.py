"""Everything that touches the disk: folders, netCDF files and readers of users' data."""

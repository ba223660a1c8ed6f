channels: [conda-forge]
dependencies:
  - gromacs >=2024 nompi_h*
  - python >=3.12,<3.13 # only for conda-unpack

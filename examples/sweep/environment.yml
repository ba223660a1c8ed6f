channels: [conda-forge]
dependencies:
  - python >=3.12,<3.13

channels: [conda-forge]
dependencies:
  - python >=3.12,<3.13
  - gymnasium >=1.1,<1.3

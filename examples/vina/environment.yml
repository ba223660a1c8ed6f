channels: [conda-forge]
dependencies:
  - vina >=1.2.5

# Packs the examples' environments. Its conda shows what activating one should give.
dependencies:
  - python >=3.12,<3.13
  - conda-pack
  - conda

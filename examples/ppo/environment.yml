channels: [conda-forge]
dependencies:
  - python >=3.12,<3.13
  - gymnasium >=1.1,<1.3
  - pytorch-cpu >=2.3,<3 # pytorch-gpu for a release that uses a card
  - stable-baselines3 >=2.6,<3

# What test_simulators.py needs. ale-py brings one game of its own, Tetris.
name: allot-simulators
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11,<3.12
  - numpy >=2,<3
  - gymnasium >=1.1,<1.3
  - cloudpickle >=3,<4
  - ale-py >=0.9
  - py-opencv * headless*
  - mujoco-python >=3.2
  - imageio
  - pygame
  - pytest >=8,<10
  - hypothesis >=6,<7

# Python for Windows. Gymnasium is copied in, as conda-forge has no recent build of it for Windows.
name: allot-windows
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.13,<3.14
  - numpy >=2,<3
  - cloudpickle >=3,<4
  - farama-notifications
  - typing_extensions
  - pytest >=8,<10
  - hypothesis >=6,<7

# Real programs that size themselves by thread variables. Python reads PYTHON_CPU_COUNT from 3.13 on.
dependencies:
  - python >=3.13,<3.14
  - numba >=0.61,<1

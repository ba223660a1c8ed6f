# A Python that knows neither PYTHON_CPU_COUNT nor os.cpu_count().
dependencies:
  - python >=2.7,<3

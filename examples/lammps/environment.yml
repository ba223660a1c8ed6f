channels: [conda-forge]
dependencies:
  - lammps >=2025 cpu*openmpi*

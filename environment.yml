# The workbench with a prebuilt llama.cpp: no compiler and no make. Run this from the checkout.
name: society-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - llama-cpp-python>=0.3.16
  - llama.cpp=*=cpu*
  - numba>=0.61  # Its wheels leave out Intel Macs.
  - pip
  - pip:
      - .[local]

# The package for the CPU: `make conda`. Headers, library and CMake package are where `shoal info` says.
package:
  name: shoal
  version: 0.2.0

source:
  path: ../..

build:
  script:
    env:
      SHOAL_GPU: none
      CMAKE_GENERATOR: Ninja
    content: python -m pip install . --no-deps --no-build-isolation --verbose
  python:
    entry_points:
      - shoal = shoal._cli:main

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - libgomp
    - nanobind >=2.5
    - pip
    - python
    - scikit-build-core >=0.11
  run:
    - numpy >=2
    - python
    - scipy >=1.13
    - tqdm >=4.60

tests:
  - script:
      - shoal info
      - test -f "$(shoal info --prefix)/include/shoal/shoal.h"
      - python -c "import numpy as np, shoal; assert np.allclose(shoal.eigvalsh(np.ones((100, 3, 3))), [0, 0, 3])"
      - python -c "import shoal, numpy as np; assert np.isclose(shoal.eigvalsh(np.ones((300, 300)))[-1], 300)"

about:
  summary: Batched dense linear algebra on GPUs and CPUs
  license: MIT
  license_file: LICENSE

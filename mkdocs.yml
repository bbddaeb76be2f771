site_name: Shoal
site_description: Batched dense linear algebra on GPUs and CPUs
site_dir: build/site
use_directory_urls: false
hooks: [release/site_pages.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_signature_annotations: true

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

# Paths are the checkout's.
nav:
  - Shoal: README.md
  - Using it:
      - docs/install.md
      - docs/guide.md
      - docs/migrating.md
      - docs/frameworks.md
      - docs/patch.md
      - docs/drop-in.md
      - docs/fortran.md
      - docs/command-line.md
  - Reference:
      - docs/reference.md
      - Docstrings: docstrings.md
      - C and C++ headers: include/shoal/index.md
      - Examples: examples/index.md
  - Operations:
      - docs/operations/eigh.md
      - docs/operations/eigh_large.md
      - docs/operations/hermitian_functions.md
      - docs/operations/eig.md
      - docs/operations/expm.md
      - docs/operations/svd.md
      - docs/operations/pinv.md
      - docs/operations/polar.md
      - docs/operations/cholesky.md
      - docs/operations/lu.md
      - docs/operations/ldl.md
      - docs/operations/qr.md
      - docs/operations/lstsq.md
      - docs/operations/solve_triangular.md
      - docs/operations/multiply.md
      - docs/operations/gradients.md
  - Speed and accuracy:
      - docs/performance.md
      - docs/benchmarks.md
      - docs/accuracy.md
  - The project:
      - docs/platforms.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - docs/releasing.md
      - CHANGELOG.md

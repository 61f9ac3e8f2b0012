site_name: ordomics
site_description: Order-preserving biclusters, sample classification and sensor arrays
use_directory_urls: false

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/.griffe/docstrings.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            merge_init_into_class: true
            members_order: source
            docstring_options:
              warn_missing_types: false

nav:
  - index.md
  - installation.md
  - recipes.md
  - wgcna.md
  - glossary.md
  - Tutorials:
      - tutorials/biclusters.md
      - tutorials/rna-seq.md
      - tutorials/single-cells.md
      - tutorials/classifying.md
      - tutorials/sensors.md
  - Data:
      - input.md
      - preparing.md
      - study.md
  - Biclusters:
      - discovery.md
      - groups.md
      - scores.md
      - mining.md
      - enrichment.md
  - Samples:
      - classification.md
      - clustering.md
  - Sensor arrays:
      - sensor-photos.md
      - sensor-recognition.md
      - sensor-calibration.md
  - Reference:
      - report.md
      - commands.md
      - python.md
      - results.md
      - limits.md
  - Background:
      - methods-biclusters.md
      - methods-samples.md
      - exact-search.md
      - papers.md
      - benchmarks.md
      - changelog.md
      - contributing.md

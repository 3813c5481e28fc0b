format: jb-book
root: book/index
parts:
  - caption: 1 · Models
    chapters:
      - glob: book/chapter1/*
  - caption: 2 · Context trees
    chapters:
      - glob: book/chapter2/*
      - file: book/exercises/chapter2
        sections:
          - glob: exercises/chapter2/*
  - caption: 3 · Proteins and rhythm
    chapters:
      - glob: book/chapter3/*
      - file: book/exercises/chapter3
        sections:
          - glob: exercises/chapter3/*
  - caption: 4 · Spiking neurons
    chapters:
      - glob: book/chapter4/*
      - file: book/exercises/chapter4
        sections:
          - glob: exercises/chapter4/*
  - caption: 5 · Sparse space-time systems
    chapters:
      - glob: book/chapter5/*
      - file: book/exercises/chapter5
        sections:
          - glob: exercises/chapter5/*
  - caption: Your own data
    chapters:
      - glob: book/workbench/*
  - caption: Teaching
    chapters:
      - glob: book/teaching/*
  - caption: Reference
    chapters:
      - file: book/reference/conventions
      - file: book/reference/library
        sections:
          - file: book/reference/api/reference
          - file: book/reference/api/chains
          - file: book/reference/api/proteins
          - file: book/reference/api/rhythm
          - file: book/reference/api/neurons
          - file: book/reference/api/sampling
          - file: book/reference/api/lasso
          - file: book/reference/api/connectivity
          - file: book/reference/api/datasets
          - file: book/reference/api/plots
          - file: book/reference/api/workbench
          - file: book/reference/api/shared
      - file: book/reference/textbook-index
        sections:
          - file: book/reference/coverage/chapter2
          - file: book/reference/coverage/chapter3-proteins
          - file: book/reference/coverage/chapter3-rhythm
          - file: book/reference/coverage/chapter4
          - file: book/reference/coverage/chapter5-sampling
          - file: book/reference/coverage/chapter5-lasso
      - file: book/reference/printed-text
        sections:
          - file: book/reference/printed/chapter2
          - file: book/reference/printed/chapter3-proteins
          - file: book/reference/printed/chapter3-rhythm
          - file: book/reference/printed/chapter4
          - file: book/reference/printed/chapter5-sampling
          - file: book/reference/printed/chapter5-lasso
      - file: book/reference/calibration
        sections:
          - file: book/reference/calibration-criteria
          - file: book/reference/calibration-prediction
          - file: book/reference/calibration-spikes
          - file: book/reference/calibration-connectivity
      - file: book/reference/browser
      - file: book/reference/speed
      - file: book/reference/data
      - file: book/reference/bibliography
      - file: book/reference/contributing

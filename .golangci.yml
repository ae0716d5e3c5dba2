version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, nolintlint, unconvert, unparam, usestdlibvars]
  exclusions:
    rules:
      # People still have manifests with Endpoints, so they are read.
      - linters: [staticcheck]
        text: 'corev1\.Endpoints is deprecated'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]

# The insecureAPI check demands C11 Annex K, which neither glibc nor newlib has. The opt-in taint
# checks object to any use of a command-line argument.
Checks: >
  bugprone-*, clang-analyzer-*, clang-diagnostic-*, performance-*,
  -bugprone-easily-swappable-parameters, -clang-analyzer-optin.taint.*,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
WarningsAsErrors: "*"
# Only the named files are checked, not the headers that they include.
HeaderFilterRegex: ""

# Commit this on the memory branch, as .gitlab-ci.yml.
# Set the CI/CD variable GITMEMO_SOURCE to what pip should install gitmemo from,
# such as git+https://HOST/OWNER/gitmemo@TAG.
# gitmemo's own commits skip CI until you run `gitmemo config ci true`.
verify-memories:
  image: python:3.12
  script:
    - pip install "${GITMEMO_SOURCE:?Set the CI/CD variable GITMEMO_SOURCE}"
    - gitmemo verify .

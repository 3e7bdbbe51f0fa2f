packages:
  - packages/*
  - examples/*
  - tools/*

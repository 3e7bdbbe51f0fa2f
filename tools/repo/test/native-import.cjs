// Node loads this file itself, so this `import` is Node's and not the test runner's.
module.exports = (specifier) => import(specifier);

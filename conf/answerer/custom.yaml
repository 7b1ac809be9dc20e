name: custom
function: ???   # my_package.module.answer
version: null   # set it to reuse cached answers between runs, and change it when the application changes
concurrency: 1

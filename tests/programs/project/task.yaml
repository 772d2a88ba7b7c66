name: doubling
dtype: fp32
project:
  folder: .
  editable: [work.cuh]
  build: [nvcc, -arch=native, serve.cu, -o, serve]
  run: [./serve]
  kernels: doubling
shapes:
  - {count: 262144}
hidden_shapes:
  - {count: {from: 1, to: 1000}}
tolerance: 1.0e-6

project(
  'likecore',
  'c', 'cpp', 'cython',
  version: '0.1.0',
  meson_version: '>=1.4.0',
  default_options: ['buildtype=release', 'c_std=gnu11', 'cpp_std=gnu++17', 'cpp_eh=none', 'cpp_rtti=false'],
)

python = import('python').find_installation(pure: false)

subdir('src/_likecore')

caches = []
foreach package : [
  '.', 'bootstrap', 'covariates', 'custom', 'families', 'inference', 'optimize', 'plot', 'significance', 'simulation',
  'tracing',
]
  caches += package / '__pycache__'
endforeach
install_subdir(
  'likecore',
  install_dir: python.get_install_dir(),
  exclude_directories: caches,
  install_tag: 'python-runtime',
)

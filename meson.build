project(
  'likecore',
  'c', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.4.0',
  default_options: ['buildtype=release', 'c_std=gnu11', 'cpp_std=gnu++17', 'cpp_eh=none', 'cpp_rtti=false'],
)

python = import('python').find_installation(pure: false)

subdir('src/_likecore')

# Python's caches stay out of the wheel.
list_folders = 'import glob; print(*glob.glob("**/", root_dir="likecore", recursive=True))'
caches = ['__pycache__']
foreach folder : run_command(python, '-c', list_folders, check: true).stdout().split()
  caches += folder / '__pycache__'
endforeach
install_subdir(
  'likecore',
  install_dir: python.get_install_dir(),
  exclude_directories: caches,
  install_tag: 'python-runtime',
)

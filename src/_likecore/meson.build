cc = meson.get_compiler('c')

numpy_paths = run_command(
  python, '-c', 'import numpy; print(numpy.get_include()); print(numpy.__path__[0])', check: true,
).stdout().strip().splitlines()
numpy = declare_dependency(
  compile_args: ['-I' + numpy_paths[0], '-DNPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION'],
)
numpy_random = [
  cc.find_library('npyrandom', dirs: numpy_paths[1] / 'random/lib'),
  cc.find_library('npymath', dirs: numpy_paths[1] / '_core/lib'),
]

# The numerical rules count on each product being rounded, unless the source says fma.
add_project_arguments('-fno-math-errno', '-ffp-contract=off', language: 'c')
add_project_arguments('-fno-math-errno', '-ffp-contract=fast', language: 'cpp')
# A fit is many short calls, so each should start a cache line, and reach libm without a stub.
add_project_arguments(cc.get_supported_arguments('-falign-functions=64', '-fno-plt'), language: ['c', 'cpp'])

# One source, compiled once per instruction set: its lanes and flags.
instruction_sets = {'baseline': ['-DLANES=2']}
dispatch_args = []
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-DLANES=4', '-mavx2', '-mfma'],
    'avx512': ['-DLANES=8', '-mavx512f', '-mavx512dq', '-mfma'],
  }
  dispatch_args += '-DLIKECORE_X86'
endif
kernels = [static_library('dispatch', 'numerics/dispatch.c', c_args: dispatch_args, pic: true)]
laws = [static_library('law_dispatch', 'numerics/vector_tails/dispatch.c', c_args: dispatch_args, pic: true)]
standard_laws = [
  static_library('standard_dispatch', 'numerics/vector_tails/standard_dispatch.c', c_args: dispatch_args, pic: true),
]
lanes = [static_library('lanes_dispatch', 'numerics/lanes/dispatch.c', c_args: dispatch_args, pic: true)]
foreach name, flags : instruction_sets
  lanes += static_library(
    'lanes_' + name, 'numerics/lanes/lanes.cpp', cpp_args: flags + ['-DTABLE=likecore_lanes_' + name], pic: true,
  )
  standard_laws += static_library(
    'standard_' + name,
    'numerics/vector_tails/standard.cpp',
    cpp_args: flags + ['-DTABLE=likecore_standard_' + name],
    pic: true,
  )
  laws += static_library(
    'laws_' + name, 'numerics/vector_tails/laws.cpp', cpp_args: flags + ['-DTABLE=likecore_laws_' + name], pic: true,
  )
  kernels += static_library(name, 'numerics/kernels.cpp', cpp_args: flags + ['-DTABLE=likecore_' + name], pic: true)
endforeach

packages = {
  'base': ['arrays', 'interrupt', 'workspace'],
  'numerics': ['cells', 'lane_kernels', 'lapack', 'linalg', 'simd', 'special', 'tails', 'variates'],
  'data': ['batch', 'ends', 'sorted_sample'],
  'model': ['candidates', 'family', 'glm', 'hints', 'reasons', 'specification'],
  'optimize': [
    'active_set', 'bfgs', 'brent', 'differences', 'evolution', 'function', 'inspection', 'line_search', 'monitor',
    'nelder_mead', 'newton', 'objective', 'vertex_starts', 'vertices',
  ],
  'distribution': [
    'expectation', 'formulas', 'narrow', 'probabilities', 'quadrature', 'quantiles', 'ranges', 'sampler',
  ],
  'families': [
    'beta', 'beta_binomial', 'beta_binomial_terms', 'binomial', 'bivariate_normal', 'bounded', 'dirichlet_multinomial',
    'exponential', 'extreme_value', 'gamma', 'generalized_gamma', 'glms', 'gompertz', 'incomplete_beta',
    'inverse_gaussian', 'log_normal', 'logistic', 'multinomial', 'multinomial_logit', 'multivariate_normal',
    'negative_binomial', 'normal', 'ordinal', 'ordinal_hints', 'poisson', 'scatter', 'standard', 'student_t',
    'summands', 'tweedie', 'tweedie_series', 'vectorised', 'weibull',
  ],
  'compose': [
    'boundaries', 'censored', 'choice', 'cuts', 'em', 'lumps', 'mixture', 'mixture_hints', 'mixture_review', 'moves',
    'partition', 'shifted', 'shifted_hints', 'truncated', 'unlike_mixture', 'wrapper', 'zero_atom', 'zero_inflated',
  ],
  'regression': [
    'blocks', 'design', 'dips', 'elemental', 'gram', 'information', 'links', 'log_location', 'other_maxima',
    'predictors', 'proportion', 'regression', 'regression_hints', 'robust_starts', 'sums', 'walls',
  ],
  'tape': ['log_tails', 'reparameterized', 'scalar', 'survey', 'tape', 'traced', 'untraced'],
  'fitting': [
    'approach', 'barrier', 'climb', 'corners', 'criterion', 'decide', 'diagnose', 'grouper', 'guessing', 'kinks',
    'lanes', 'likelihood', 'limit', 'maximizer', 'parameter_map', 'piecewise', 'probes', 'record', 'report', 'ridges',
    'rivals', 'tabulator',
  ],
  'criteria': [
    'clustered', 'cox_reid', 'deviation_starts', 'firth', 'integrand', 'integrator', 'marginal', 'peaks', 'penalized',
    'volume', 'working_design',
  ],
  'inference': [
    'constrained', 'covariances', 'extremes', 'intervals', 'meridians', 'profiler', 'sandwich', 'signed_root', 'spikes',
    'target',
  ],
  'region': ['ascent', 'coordinates', 'ellipsoids', 'goal', 'region', 'rough', 'search', 'vectors'],
  'drivers': [
    'cover_curves', 'draw', 'draw_stacks', 'enumeration', 'evaluate', 'fit', 'group_tables', 'grouping', 'inference',
    'irregularities', 'minimize', 'multinomial_rows', 'regions', 'slopes', 'surface', 'sweep', 'table_statistics',
    'tally',
  ],
}
# Their loops run over a few parameters, where setting up vector code costs more than it saves.
short_loops = get_option('optimization') == '3' ? ['fitting', 'inference', 'region'] : []
is_checked = get_option('boundscheck')
translate = [python, files('../translate.py')] + (is_checked ? ['--boundscheck'] : [])
fs = import('fs')
foreach folder, modules : packages
  target = '_likecore' / folder
  python.install_sources(folder / '__init__.py', subdir: target)
  sources = []
  outputs = []
  foreach module : modules
    sources += folder / module + '.pyx'
    outputs += module + (is_checked ? '.checked.c' : '.c')
  endforeach
  translated = custom_target(
    folder,
    input: sources,
    output: outputs,
    depfile: outputs[0] + '.dep',
    command: translate + ['--sources', '@INPUT@', '--outputs', '@OUTPUT@'],
  )
  foreach index : range(modules.length())
    module = modules[index]
    python.extension_module(
      module,
      translated[index],
      include_directories: 'numerics',
      c_args: folder in short_loops ? ['-O2', '-fno-tree-vectorize'] : [],
      dependencies: [numpy, cc.find_library('m', required: false)] + (module == 'variates' ? numpy_random : []),
      link_with: {'lane_kernels': lanes, 'simd': kernels, 'standard': standard_laws, 'vectorised': laws}.get(module, []),
      subdir: target,
      install: true,
    )
    if fs.is_file(folder / module + '.pyi')
      python.install_sources(folder / module + '.pyi', subdir: target)
    endif
  endforeach
endforeach
python.install_sources('__init__.py', 'py.typed', subdir: '_likecore')
python.install_sources('families/__init__.pyi', subdir: '_likecore/families')

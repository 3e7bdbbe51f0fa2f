// The identifiers that a program's names must stay clear of.

// The keywords, the reserved words, and then the built-in names that the printer writes, which a name would hide.
const WORDS = `alias break case const const_assert continue continuing default diagnostic discard else enable false fn
for if let loop override requires return struct switch true var while
NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become binding_array cast catch
class co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast consteval
constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export extends
extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl implements import
inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move mut mutable namespace new
nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null nullptr of operator package packoffset
partition pass patch pixelfragment precise precision premerge priv protected pub public readonly ref regardless register
reinterpret_cast require resource restrict self set shared sizeof smooth snorm static static_assert static_cast std
subroutine super target template this thread_local throw trait try type typedef typeid typename typeof union unless unorm
unsafe unsized use using varying virtual volatile wgsl where with writeonly yield
abs all array atomic bitcast bool exp f16 f32 floor fma i32 max min read read_write round select sqrt storage trunc u32
col_major row_major uniform vec3 vec4 workgroup workgroupBarrier cos exp2 log log2 pow sin`;

let words: ReadonlySet<string> | undefined;

/** Whether WGSL forbids the identifier, or the renderer needs its built-in meaning. */
export function isReservedInWgsl(identifier: string): boolean {
  words ??= new Set(WORDS.split(/\s/));
  return words.has(identifier) || /^(atomic[A-Z]|subgroup[A-Z])[A-Za-z]*$|^subgroup_matrix_[a-z]+$/.test(identifier);
}

"""Programs that must not compile. The compiler's first error must be ferry's, with the remedy."""

import re
from concurrent.futures import ThreadPoolExecutor

from compilers import compile_source, find_compiler, precompile
from harness import Test, main

SERIALIZE = "Say what to send"
ADDRESS = "is an address"
BY_REFERENCE = "captures by reference"
NARROWER = "narrower type"
SPANS = "struct s { std::span<int> x; int n; }; void f(s); ferry::buffer<int> b;"
VECTORS = "std::vector<int> ints; std::vector<long> longs;"
LOOP = "using ferry::fn, ferry::view, std::size_t; ferry::graph g; ferry::array<int> a;"
WRITER = LOOP + "void k(size_t, view<int>);"
HAM = "#include <ham/offload.hpp>\n"

# Declarations, a statement, and part of the message.
CASES = [
    ("void f(int*);", "int x; ferry::call(t, f, &x);", ADDRESS),
    ("void f(const char*);", 'ferry::post(t, f, "text");', ADDRESS),
    ("int* f();", "ferry::async(t, f);", ADDRESS),
    ("std::span<const int> f();", "ferry::call(t, f);", ADDRESS),
    ("struct s { int n; double* p; }; void f(s);", "ferry::call(t, f, s{});", ADDRESS),
    ("struct s { int* p[2]; }; void f(const std::vector<s>&);", "ferry::call(t, f, std::vector<s>());", ADDRESS),
    ("struct s { std::string_view v; }; void f(s);", "ferry::call(t, f, s{});", ADDRESS),
    ("void f(std::shared_ptr<int>);", "ferry::call(t, f, nullptr);", ADDRESS),
    ("", "int x; ferry::call(t, [](auto) {}, std::ref(x));", ADDRESS),
    ("struct s { int& r; }; void f(s);", "int x; ferry::call(t, f, s{x});", "holds a reference"),
    ("struct s { const int& r; }; void f(s);", "int x = 0; ferry::call(t, f, s{x});", "holds a reference"),
    ("", "int x = 0; ferry::call(t, [&] { return x; });", BY_REFERENCE),
    ("", "int* p = nullptr; ferry::call(t, [p] { return *p; });", BY_REFERENCE),
    ("struct s { int n; void g(ferry::target t) { ferry::post(t, [this] { return n; }); } };", "", BY_REFERENCE),
    ("", "std::string s; ferry::call(t, [s] { return s; });", "Pass it as an argument"),
    ("void f(int&);", "int x; ferry::call(t, f, x);", "non-const reference"),
    ("void f(std::vector<int>&);", "std::vector<int> v; ferry::call(t, ferry::fn<f>, v);", "non-const reference"),
    ("", "int x; ferry::call(t, [](auto& y) { y = 1; }, x);", "non-const reference"),
    ("void f(std::span<int>);", "std::vector<int> v; ferry::call(t, f, v);", "Pass a ferry::buffer"),
    ("void f(std::span<int>);", "ferry::call(t, f, ferry::buffer<long>());", "element type"),
    ("void f(const ferry::buffer<int>&);", "ferry::call(t, f, ferry::buffer<int>());", "stays with its owner"),
    ("void f(int, int);", "ferry::call(t, f, 1);", "does not take these arguments"),
    ("class c { int n = 0; }; void f(c);", "ferry::call(t, f, c());", SERIALIZE),
    ("struct b { int n; }; struct d : b { int m; }; void f(d);", "ferry::call(t, f, d{});", SERIALIZE),
    (
        "struct b { long l; int n; b(); void serialize(auto& a) { a(l, n); } }; struct d : b { int m; }; void f(d);",
        "ferry::call(t, f, d{});",
        "serialize of its own",
    ),
    ("struct b { virtual ~b(); }; void f(std::unique_ptr<b>);", "ferry::call(t, f, nullptr);", "std::variant"),
    ("", "int x = 0; ferry::map({t}, [&](int y) { return x + y; }, std::vector<int>());", BY_REFERENCE),
    ("", "int x = 0; ferry::reduce({t}, [&](int, int) { return x; }, [] { return 1; });", BY_REFERENCE),
    ("struct s { void m(int&); };", "int x; ferry::call(ferry::remote<s>(), &s::m, x);", "non-const reference"),
    ("void f(std::span<const int>);", "ferry::broadcast({t}, f, ferry::buffer<int>());", "buffer_slice"),
    ("", "ferry::buffer<std::string> b;", "trivially copyable"),
    ("", "ferry::buffer<int*> b;", "hold no address"),
    ("", "std::vector<float> v; ferry::copy(v, ferry::buffer<double>());", "different element types"),
    ("", "ferry::copy_async(std::vector<int>(1), ferry::buffer<int>());", "temporary"),
    ("", "ferry::parallel_for({2, 2}, [](std::size_t) {});", "one std::size_t per dimension"),
    ("", "ferry::parallel_reduce(2, 0, std::plus<>{}, [](std::size_t) { return 0.5; });", "Write 0.0"),
    ("", "ferry::parallel_reduce(2, 0, std::plus<>{}, [](std::size_t) { return 1L; });", "narrower type"),
    ("", "ferry::parallel_reduce(2, 0.0F, std::plus<>{}, [](std::size_t) { return 0.1; });", "narrower type"),
    ("std::pair<int, long> f(std::size_t); using p = std::pair<int, int>; p g(p, p);",
     "ferry::parallel_reduce(2, p(), g, f);", "narrower type"),
    ("", "ferry::parallel_reduce(2, 0, std::plus<double>{}, [](std::size_t) { return 1; });", "each step"),
    ("", "ferry::parallel_reduce(2, 0L, std::plus<int>{}, [](std::size_t) { return 1L; });", "each step"),
    ("double g(float, float);", "ferry::parallel_reduce(2, 0.0, g, [](std::size_t) { return 0.1; });", "each step"),
    (VECTORS, "ferry::inclusive_scan(longs, ints);", "narrower type"),
    (VECTORS, "ferry::inclusive_scan(ints, longs, std::plus<int>{});", "each step"),
    (VECTORS, "ferry::inclusive_scan(ints, ints, [](int) { return 0; });", "two values"),
    (VECTORS, "ferry::exclusive_scan(ints, ints, 0.5);", "cannot hold its first value"),
    (VECTORS, "ferry::exclusive_scan(ints, std::span<const int>(ints), 0);", "const elements"),
    (VECTORS, "ferry::copy_if(ints, ints, [](int&) { return true; });", "predicate of copy_if"),
    (VECTORS, "ferry::sort(ints, std::greater<>{});", "no comparison"),
    ("", "ferry::sort(ferry::buffer<int>());", "take spans"),
    ("std::vector<std::string> words;", "ferry::sort(words);", "trivially copyable"),
    ("struct s { int n; } keys[2];", "ferry::sort(keys);", "operator<"),
    ("void f(std::span<int>);", "ferry::graph().submit(f, ferry::array<int>());", "say what the task does"),
    ("void f(std::span<int>);", "ferry::graph().submit(f, ferry::in(ferry::array<int>()));", "gives const elements"),
    ("void f(ferry::tile<int, 2>);", "ferry::graph().submit(f, ferry::out(ferry::array<int>()));", "dimensions"),
    ("", "ferry::graph().array<int>(1, 1, 1, 1, 1, 1, 1);", "1 to 6 dimensions"),
    ("", "auto s = ferry::array<int, 2>().slice(ferry::range(0, 1));", "number of dimensions"),
    ("void f(std::span<int>);", "ferry::graph().submit(f, ferry::buffer<int>());", "graph's arrays"),
    ("", "ferry::global_array<std::string> g;", "trivially copyable"),
    ("", "ferry::global_span<const int>().put(0, 1);", "cannot be written to"),
    ("", "ferry::spmd({t}, [](int) {}, 1);", "takes a ferry::team first"),
    ("struct s { int n; };", 'ferry::save("a.npy", ferry::global_span<s>());', "a file holds"),
    (HAM + "void f(std::shared_ptr<int>);", "ham::offload::sync(1, f2f(&f, std::shared_ptr<int>()));", ADDRESS),
    (HAM + "void f(std::function<int()>);", "ham::offload::sync(1, f2f(&f, std::function<int()>()));", SERIALIZE),
    ("", "int* p[2] = {}; ferry::call(t, [p] { return *p[0]; });", BY_REFERENCE),
    ("struct s { int n; int* p; };", "std::array<s, 2> a{}; ferry::call(t, [a] { return a[0].n; });", BY_REFERENCE),
    (
        "struct b { virtual int f() const = 0; void serialize(auto&) {} }; int g(const b&); const b& get();",
        "ferry::call(t, g, get());",
        "abstract class",
    ),
    ("", "ferry::map({t}, [n = 0](int) mutable { return ++n; }, std::vector<int>());", "map cannot be mutable"),
    (
        "struct s { int n; int operator()(auto) { return ++n; } };",
        "ferry::map_stream({t}, s{}, std::vector<int>(), [](int) {});",
        "map cannot be mutable",
    ),
    ("", "ferry::reduce({t}, [n = 0](int, int) mutable { return ++n; }, [] { return 1; });", "cannot be mutable"),
    ("", "ferry::reduce({t}, std::plus<int>(), [] { return 1L; });", NARROWER),
    ("", "ferry::reduce({t}, [](float a, float b) { return 1.0 * a + b; }, [] { return 1.0; });", NARROWER),
    (
        "void f(std::span<double>);",
        "ferry::graph().submit(f, ferry::reduction(ferry::array<double>(), 0, std::plus<int>()));",
        NARROWER,
    ),
    (SPANS, "ferry::call(t, f, ferry::fields(b));", "fewer arguments"),
    (SPANS, "ferry::call(t, f, ferry::fields(b, 1, 2));", "more arguments"),
    (SPANS, 'ferry::call(t, f, ferry::fields(b, "one"));', "does not convert"),
    (SPANS, "ferry::call(t, f, ferry::fields(std::vector<int>(), 1));", "Pass a ferry::buffer"),
    (SPANS, "ferry::call(t, f, ferry::fields(ferry::buffer<long>(), 1));", "element type"),
    (SPANS, "ferry::call(t, f, s{});", "Pass ferry::fields"),
    (SPANS, "ferry::call(t, [](auto) {}, ferry::fields(b, 1));", "Declare the type"),
    (SPANS, "ferry::call(t, [](s&) {}, ferry::fields(b, 1));", "non-const reference"),
    (SPANS, "ferry::broadcast({t}, f, ferry::fields(b, 1));", "struct of spans"),
    (SPANS + "struct c { c(s); };", "ferry::make_remote<c>(t, ferry::fields(b));", "no constructor"),
    (SPANS + "struct c { c(s); };", "ferry::make_remote<c>(t, ferry::fields(1, 1));", "Pass a ferry::buffer"),
    (SPANS, "ferry::graph().submit(f, ferry::fields(b, 1));", "graph's arrays"),
    (SPANS, "ferry::graph().submit(f, ferry::fields(ferry::in(ferry::array<int>()), 1));", "gives const elements"),
    (SPANS, "ferry::graph().submit(f, ferry::fields(ferry::out(ferry::array<int>())));", "fewer arguments"),
    ("void f(int);", "ferry::call(t, f, ferry::fields(1));", "fills a plain struct"),
    ("", "ferry::range<2>({1}, {2, 3});", "one begin and one end"),
    ("", "ferry::parallel_for({1, 1, 1, 1, 1, 1, 1}, [](auto...) {});", "1 to 6 dimensions"),
    ("", "ferry::parallel_groups({}, [](std::size_t) {});", "takes a ferry::group"),
    ("char c;", "ferry::atomic_ref<char>{c};", "4 or 8 bytes"),
    ("", "ferry::scratch<std::string>(1);", "trivially copyable"),
    (WRITER, "g.parallel_for(1, k, a);", "as ferry::fn<f>"),
    (WRITER, "g.parallel_for(1, fn<k>, a, 1);", "one parameter for"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::whole(a));", "not for a view that writes"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::array<long>());", "element type"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::array<int, 2>());", "number of dimensions"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::through(a, ferry::array<double>()));", "arrays of integers"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::covering(a, [](size_t i) { return i; }));", "takes a ferry::range"),
    (LOOP, "ferry::union_of(a, ferry::array<long>());", "footprints of one array"),
    (LOOP, "ferry::union_of(a, a, ferry::out(a));", "takes no ferry::out"),
    (LOOP, "ferry::through(a, ferry::union_of(a, a));", "no union for its indices"),
    (WRITER, "g.parallel_for(1, fn<k>, ferry::union_of(a, a));", "fills a view of const"),
    (LOOP, "g.parallel_for(1, [](size_t, auto) {}, a);", "declares the types"),
    (LOOP + "void k(size_t, size_t, view<int>);", "g.parallel_for({1, 1}, fn<k>, a);", "fewer dimensions"),
    (LOOP + "void k(size_t, std::span<int>);", "g.parallel_for(1, fn<k>, a);", "Spans and tiles are for"),
    (LOOP + "void k(size_t i, ferry::accumulator<int> s) { s(i) = 1; }", "", "takes only"),
]

ONLY_NVCC_CASES = [
    ("", "ferry::graph().parallel_for(1, [] FERRY_KERNEL(std::size_t) {});", "as a kernel.*ferry::fn<f>"),
    ("", "int x = 1; ferry::graph().parallel_reduce(1, 0, std::plus<>{}, [=](int) { return x; });", "ferry::fn<f>"),
    (
        "FERRY_KERNEL int index_of(int i) { return i; }",
        "ferry::graph().parallel_reduce(1, 0, [](int a, int b) { return a + b; }, ferry::fn<index_of>);",
        "as the operator.*ferry::fn<f>",
    ),
]

PREAMBLE = "#include <ferry/ferry.hpp>\n#include <functional>\n#include <memory>\n"


def first_error(compiler, case):
    declarations, statement, _ = case
    source = f"{declarations}\nvoid test(ferry::target t) {{ {statement} }}\n"
    output = compile_source(compiler, source, status=None).stderr
    return next(line for line in output.splitlines() if re.search(r"\berror\b", line))


class Refusals(Test):
    def check(self, name, cases=CASES):
        compiler = find_compiler(name)
        with ThreadPoolExecutor(2) as pool:
            compiler += precompile(compiler, PREAMBLE, self.folder)
            for case, error in zip(cases, pool.map(lambda case: first_error(compiler, case), cases)):
                with self.subTest(case[:2]):
                    self.assertRegex(error, f"static.assert.*ferry: .*{case[2]}")

    def test_own_compiler(self):
        self.check("own")

    def test_clang_14(self):
        self.check("clang++-14", CASES[::3])

    def test_clang_19(self):
        self.check("clang++-19", CASES[1::3])

    def test_nvcc(self):
        self.check("nvcc", CASES[11:13] + ONLY_NVCC_CASES)


main()

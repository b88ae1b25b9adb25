# Reads the device code that nvcc has written as C, and prints "KIND NAME FILE:LINE" for what a kernel reaches but nvcc
# does not compile:
#   pragma    an OpenMP directive that guards against a race
#   call      a function that is called but not declared, as one that is only for the CPU is not
#   complex   the same for one of nvcc's own functions of complex arithmetic
#
# Each outermost pair of braces is a numbered body. `heading` is the text before it, and `named` the function there.

function note(kind, name) {
  if ((bodies, kind, name) in seen) return
  seen[bodies, kind, name] = 1
  kind_of[bodies, ++notes[bodies]] = kind
  name_of[bodies, notes[bodies]] = name
  place_of[bodies, notes[bodies]] = file ":" line
}

# Besides kernels: tables of virtual functions, and functions that another file may call.
function open_body() {
  ++bodies
  if (named != "") body_of[named] = bodies
  if (heading ~ /__global__|=/ || (named != "" && heading !~ /static|__inline__/)) reach(bodies)
}

function reach(body) {
  if (body in is_reached) return
  is_reached[body] = 1
  reached[++reached_count] = body
}

function read_token(token,    has_parenthesis) {
  has_parenthesis = sub(/\($/, "", token)
  if (token == "{") {
    if (depth++ == 0) open_body()
  } else if (token == "}" || token == ";") {
    if (token == "}") --depth
    if (depth == 0) heading = named = ""
  } else if (depth == 0) {
    declared[token] = 1
    heading = heading " " token
    if (has_parenthesis && named == "" && token != "___device__") named = token
  } else if (has_parenthesis) {
    note("call", token)
  } else {
    declared[token] = 1  # A variable, which may point to a function.
    if (token ~ /^_Z/) note("use", token)
  }
}

# Keywords, what nvcc makes of a division, `new` and `delete`, and what the standard library calls only to report a bug.
function is_exempt(name) {
  return name ~ /^(alignas|alignof|asm|for|if|return|sizeof|switch|typeof|volatile|while|fdividef?)$/ ||
         name ~ /^_Z(n[wa]|d[la])/ ||
         name ~ /^_ZN?St[0-9a-z_]*(__throw_|__glibcxx_assert_fail|__replacement_assert|terminate)/
}

function follow(kind, name, place) {
  if (kind == "pragma") {
    print kind, name, place
  } else if (name in body_of) {
    reach(body_of[name])
  } else if (!(name in declared) && !is_exempt(name)) {
    declared[name] = 1  # Once is enough.
    if (name ~ /^__c99_/) print "complex", name, place
    if (name ~ /^(_Z|[A-Za-z])/) print kind, name, place
  }
}

/^#[ \t]*(line[ \t]+)?[0-9]+/ {
  match($0, /[0-9]+/)
  line = substr($0, RSTART, RLENGTH) - 1
  if (match($0, /".*"/)) file = substr($0, RSTART + 1, RLENGTH - 2)
  next
}

{ ++line }

/^#[ \t]*pragma[ \t]+omp[ \t]+atomic/ && depth != 0 { note("pragma", "atomic") }
/^#[ \t]*pragma[ \t]+omp[ \t]+critical/ && depth != 0 { note("pragma", "critical") }

!/^#/ {
  text = $0
  gsub(/"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/, " ", text)
  gsub(/__attribute__\(\(([^()]|\([^()]*\))*\)\)/, " ", text)
  while (match(text, /[{};=]|[A-Za-z0-9_]+\(?/)) {
    next_token = substr(text, RSTART, RLENGTH)
    text = substr(text, RSTART + RLENGTH)
    read_token(next_token)
  }
}

END {
  for (i = 1; i <= reached_count; ++i) {
    for (j = 1; j <= notes[reached[i]]; ++j) {
      follow(kind_of[reached[i], j], name_of[reached[i], j], place_of[reached[i], j])
    }
  }
}

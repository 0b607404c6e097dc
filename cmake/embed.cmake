# Run as a script: writes FILES, named relative to ROOT, to OUTPUT as the table
# that common/base/resources.h declares.
set(rows "")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} hex HEX)
  string(LENGTH "${hex}" digits)
  math(EXPR size "${digits} / 2")
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "  {\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"common/base/resources.h\"
std::span<const temper::Resource> temper::AllResources() {
static constexpr Resource kAll[] = {
${rows}};
return kAll;
}
")

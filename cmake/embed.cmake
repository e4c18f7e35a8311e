# Writes FILES, a list of paths below ROOT, into the C source OUTPUT. See src/base/embedded.h.
set(arrays "")
set(rows "")
set(index 0)
foreach(path IN LISTS FILES)
    file(READ "${ROOT}/${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(APPEND arrays "static const unsigned char file_${index}[] = {${bytes}0};\n")
    string(APPEND rows "    {\"${path}\", (const char *)file_${index}},\n")
    math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
     "const struct syrisc_embedded_file syrisc_embedded_files[] = {\n${rows}    {0}};\n")

// The extension `_built`: each kernel by its name, and the `digest` of these sources.
#include "boxes.hpp"
#include "cdr.hpp"
#include "sightings.hpp"
#include "support.hpp"
#include "voting.hpp"

PYBIND11_MODULE(_built, built) {
  built.attr("digest") = PYBIND11_TOSTRING(SOURCES_DIGEST);
  built.def("decode", decode);
  built.def("overlaps", overlaps).def("affinities", affinities).def("continuity", continuity);
  built.def("project", project).def("fuse", fuse);
  built.def("corrected", corrected).def("described", described).def("scored", scored);
  built.def("softmax", softmax).def("blend", blend).def("weigh", weigh).def("newton", newton);
  built.def("tally", tally).def("support", support).def("margin", margin);
}

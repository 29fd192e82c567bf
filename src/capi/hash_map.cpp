#include <cstring>

#include "capi/boundary.hpp"

using namespace kiln;
using namespace kiln::detail;
using namespace kiln::detail::capi;

namespace {

static_assert(KILN_KEEP == int(Insertion::keep) && KILN_MAX == int(Insertion::max));

Range keys_for(const kiln_hash_map* map, const kiln_array& keys) {
  return range_from(keys, "keys", {given(map, "map").key});
}

Range values_for(const kiln_hash_map* map, const kiln_array& values) {
  return range_from(values, "values", {given(map, "map").core.operand().type});
}

}  // namespace

kiln_status kiln_hash_map_create(int key_type, int value_type, int device, kiln_hash_map** map) {
  return guarded([&] {
    kiln_hash_map*& result = given(map, "map");
    const Type key = type_from(key_type, "key_type");
    result =
        new kiln_hash_map{{key, type_from(value_type, "value_type"), {}, device_from(device)}, key};
  });
}

void kiln_hash_map_destroy(kiln_hash_map* map) { delete map; }

kiln_status kiln_hash_map_insert(kiln_queue* queue, kiln_hash_map* map, kiln_array keys,
                                 kiln_array values, int how) {
  return guarded([&] {
    given(map, "map")
        .core.insert(queue, keys_for(map, keys), values_for(map, values),
                     chosen(how, Insertion::max, "how"), nullptr);
  });
}

kiln_status kiln_hash_map_find(kiln_queue* queue, const kiln_hash_map* map, kiln_array keys,
                               const void* missing, kiln_array values) {
  return guarded([&] {
    const Range found = values_for(map, values);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &given(static_cast<const char*>(missing), "missing"), size_of(found.type));
    map->core.find(queue, keys_for(map, keys), &found, bits, nullptr);
  });
}

kiln_status kiln_hash_map_contains(kiln_queue* queue, const kiln_hash_map* map, kiln_array keys,
                                   kiln_array found) {
  return guarded([&] {
    const Range flags = range_from(found, "found", {Type::boolean});
    given(map, "map").core.find(queue, keys_for(map, keys), nullptr, 0, &flags);
  });
}

kiln_status kiln_hash_map_erase(kiln_queue* queue, kiln_hash_map* map, kiln_array keys) {
  return guarded([&] { given(map, "map").core.erase(queue, keys_for(map, keys)); });
}

kiln_status kiln_hash_map_reserve(kiln_hash_map* map, size_t count) {
  return guarded([&] { given(map, "map").core.reserve(count); });
}

kiln_status kiln_hash_map_size(const kiln_hash_map* map, size_t* size) {
  return guarded([&] { given(size, "size") = given(map, "map").core.size(); });
}

kiln_status kiln_hash_map_entries(const kiln_hash_map* map, kiln_array keys, kiln_array values) {
  return guarded([&] {
    const HashCore& core = given(map, "map").core;
    const std::size_t size = core.size();
    for (const kiln_array& array : {keys, values}) {
      if (array.size != size || device_from(array.device) != core.operand().device)
        fail("'keys' and 'values' must have ", size, " elements, on ", core.operand().device);
    }
    core.extract(nullptr, keys_for(map, keys), values_for(map, values));
  });
}

kiln_array kiln_hash_map_argument(const kiln_hash_map* map) {
  return {const_cast<kiln_hash_map*>(map), 1, table_type, KILN_CPU};
}

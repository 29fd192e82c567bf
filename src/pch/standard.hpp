// The standard headers that most host files need. Parsing them once saves a fifth of the build.
#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

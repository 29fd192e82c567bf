// kiln-tour: what kiln-bench does without a command. It builds sooner, since it has no others.
#include <iostream>

#include "bench/session.hpp"

int main() {
  using namespace kiln::bench;
  try {
    std::string csv;
    std::string json;
    name_results("tour", csv, json);
    Settings settings;
    settings.device = kiln::default_device();
    Session::stop_on_interrupt();
    Session session(settings);
    tour(session);
    return session.finish(csv, json);
  } catch (const std::exception& error) {
    std::cerr << "kiln-tour: " << printable(error.what()) << "\n";
    return 1;
  }
}

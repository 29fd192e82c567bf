// The driver is opened only once, so each trial is a process of its own. The parent must never
// touch a GPU.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

namespace kiln::test {

enum Verdict : int { fine, wrong, nothing_failed, no_gpu };

template <class Trial>
int in_child(Trial trial) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    unsetenv("KILN_BACKEND");
    try {
      _exit(trial());
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      _exit(wrong);
    }
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : wrong;
}

}  // namespace kiln::test

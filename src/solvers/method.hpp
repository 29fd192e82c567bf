// A Krylov method, as the work that it puts on a queue. It never looks at a result.
#pragma once

#include "solvers/preconditioning.hpp"

namespace kiln::detail {

/// One pass solves A e = r from e = 0, until `Progress::halt` is set.
template <class T>
class Method {
 public:
  Method(Workspace<T>& work, Preconditioning<T>& preconditioning)
      : work(work), preconditioning(preconditioning) {}
  virtual ~Method() = default;

  /// `Progress::rr` is set, and the method's own scalars are zero.
  virtual void begin() = 0;
  /// Once the pass has halted, this changes nothing that counts.
  virtual void iterate() = 0;
  virtual void end() {}
  /// Readies it for so many iterations of this pass. True if its memory has moved.
  virtual bool make_room(std::int64_t /*iterations*/) { return false; }

 protected:
  Workspace<T>& work;
  Preconditioning<T>& preconditioning;
};

template <class T>
std::unique_ptr<Method<T>> cg_method(Workspace<T>& work, Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> one_reduction_cg_method(Workspace<T>& work,
                                                   Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> bicgstab_method(Workspace<T>& work, Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> gmres_method(Workspace<T>& work, Preconditioning<T>& preconditioning,
                                        int restart);

}  // namespace kiln::detail

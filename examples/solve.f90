! Solves -u'' = 2 on (0, 1), with u = 0 at both ends, from Fortran's own one-based CSR arrays.

! The part of kiln.h that this program needs.
module kiln
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int), parameter :: kiln_cpu = -1, kiln_i32 = 2, kiln_f64 = 7, kiln_cg = 0

  type, bind(c) :: kiln_array
    type(c_ptr) :: data
    integer(c_size_t) :: size
    integer(c_int) :: type, device
  end type

  type, bind(c) :: kiln_solve_result
    integer(c_int) :: converged, status
    integer(c_int64_t) :: iterations
    real(c_double) :: residual
    type(c_ptr) :: message
  end type

  interface
    type(c_ptr) function kiln_last_error() bind(c)
      import
    end function
    integer(c_int) function kiln_default_device(device) bind(c)
      import
      integer(c_int) :: device
    end function
    integer(c_int) function kiln_allocate(size, type, device, array) bind(c)
      import
      integer(c_size_t), value :: size
      integer(c_int), value :: type, device
      type(kiln_array) :: array
    end function
    integer(c_int) function kiln_free(array) bind(c)
      import
      type(kiln_array), value :: array
    end function
    integer(c_int) function kiln_copy(queue, from, to) bind(c)
      import
      type(c_ptr), value :: queue
      type(kiln_array), value :: from, to
    end function
    integer(c_int) function kiln_matrix_create(rows, cols, offsets, columns, values, base, device, matrix) bind(c)
      import
      integer(c_size_t), value :: rows, cols
      type(kiln_array), value :: offsets, columns, values
      integer(c_int), value :: base, device
      type(c_ptr) :: matrix
    end function
    subroutine kiln_matrix_destroy(matrix) bind(c)
      import
      type(c_ptr), value :: matrix
    end subroutine
    integer(c_int) function kiln_solver_create(method, matrix, options, solver) bind(c)
      import
      integer(c_int), value :: method
      type(c_ptr), value :: matrix, options
      type(c_ptr) :: solver
    end function
    subroutine kiln_solver_destroy(solver) bind(c)
      import
      type(c_ptr), value :: solver
    end subroutine
    integer(c_int) function kiln_solve(solver, b, x, result) bind(c)
      import
      type(c_ptr), value :: solver
      type(kiln_array), value :: b, x
      type(kiln_solve_result) :: result
    end function
    subroutine puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end subroutine
  end interface

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    call puts(kiln_last_error())
    error stop 1
  end subroutine

end module

program solve
  use kiln
  implicit none
  integer(c_size_t), parameter :: n = 99, entries = 3 * n - 2
  integer(c_int), target :: offsets(n + 1), columns(entries)
  real(c_double), target :: values(entries), host(n)
  integer(c_int) :: device, row, column, e
  type(c_ptr) :: matrix, solver
  type(kiln_array) :: b, x, on_host
  type(kiln_solve_result) :: result

  e = 1
  do row = 1, n
    offsets(row) = e
    do column = max(row - 1, 1), min(row + 1, int(n))
      columns(e) = column
      values(e) = merge(2, -1, column == row) * real(n + 1, c_double)**2
      e = e + 1
    end do
  end do
  offsets(n + 1) = e

  call check(kiln_default_device(device))
  call check(kiln_matrix_create(n, n, kiln_array(c_loc(offsets), n + 1, kiln_i32, kiln_cpu), &
                                kiln_array(c_loc(columns), entries, kiln_i32, kiln_cpu), &
                                kiln_array(c_loc(values), entries, kiln_f64, kiln_cpu), 1, device, matrix))
  call check(kiln_allocate(n, kiln_f64, device, b))
  call check(kiln_allocate(n, kiln_f64, device, x))
  host = 2
  on_host = kiln_array(c_loc(host), n, kiln_f64, kiln_cpu)
  call check(kiln_copy(c_null_ptr, on_host, b))

  call check(kiln_solver_create(kiln_cg, matrix, c_null_ptr, solver))
  call check(kiln_solve(solver, b, x, result))
  call check(kiln_copy(c_null_ptr, x, on_host))
  print '(i0, a, f6.4)', result%iterations, ' iterations; u(1/2) = ', host(50)

  call kiln_solver_destroy(solver)
  call kiln_matrix_destroy(matrix)
  call check(kiln_free(b))
  call check(kiln_free(x))
  if (result%converged == 0) error stop 1
end program

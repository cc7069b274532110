#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <exception>
#include <functional>
#include <thread>
#include <utility>

#include <ravine/core/require.hpp>
#include <ravine/core/types.hpp>

#if __has_include(<Eigen/ThreadPool>)
#include <Eigen/ThreadPool>
#else
#include <unsupported/Eigen/CXX11/ThreadPool>
#endif

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif
#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace ravine::detail {

inline void validate_threads(int threads) {
  require(threads >= 0, "threads is ", threads, "; give a positive count, or 0 for every core");
}

/// The cores that this process may run on.
inline int core_count() {
  static const int count = [] {
#ifdef __linux__
    if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
      return CPU_COUNT(&allowed);
    }
#endif
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  }();
  return count;
}

/// Marks this thread as one of a team, so that nothing that it calls starts more threads.
class TeamMember {
 public:
  TeamMember() {
#ifdef _OPENMP
    omp_set_num_threads(1);  // Or Eigen's products would open an OpenMP team in each of ours.
#endif
    ++depth();
  }
  TeamMember(const TeamMember&) = delete;
  TeamMember& operator=(const TeamMember&) = delete;
  ~TeamMember() {
#ifdef _OPENMP
    omp_set_num_threads(openmp_threads_);
#endif
    --depth();
  }

  static bool is_nested() {
#ifdef _OPENMP
    if (omp_in_parallel() != 0) {
      return true;
    }
#endif
    return depth() > 0;
  }

 private:
  static int& depth() {
    thread_local int loops = 0;
    return loops;
  }

#ifdef _OPENMP
  int openmp_threads_ = omp_get_max_threads();
#endif
};

/// The process's pool, or null in the child of a fork, which inherits none of its threads.
/// It is never destroyed, so that a solver may run during exit.
inline Eigen::ThreadPool* pool() {
#if __has_include(<unistd.h>)
  static const pid_t owner = getpid();
  if (getpid() != owner) {
    return nullptr;
  }
#endif
  static auto* const threads = new Eigen::ThreadPool(std::max(1, core_count() - 1));
  return threads;
}

/// How many workers to give `tasks` tasks that take about `flops` operations in all.
/// `threads` is the user's option. Never let the result decide how sums are grouped.
inline int worker_count(int threads, Index tasks, double flops) {
  constexpr double flops_per_worker = 4e5;  // About what waking a thread costs.
  if (threads == 1 || tasks < 2 || flops < 2 * flops_per_worker || TeamMember::is_nested()) {
    return 1;
  }
  const double allowed = threads > 0 ? threads : core_count();
  return static_cast<int>(
      std::min({allowed, static_cast<double>(tasks), flops / flops_per_worker}));
}

using Task = std::function<void(Index task, int worker)>;

/// Waits for another worker. Waits are short, so sleeping would cost more than it saves.
template <std::predicate Ready>
void wait_until(Ready ready) {
  while (!ready()) {
    std::this_thread::yield();
  }
}

/// One threaded loop. The caller works too and waits only for helpers that have begun, so a busy
/// pool cannot hold it up.
class Team {
 public:
  Team(Index tasks, const Task& work, const Task* fold) : tasks_(tasks), work_(work), fold_(fold) {}

  static void run(int workers, Index tasks, const Task& work, const Task* fold) {
    Team team(tasks, work, fold);
    if (Eigen::ThreadPool* const threads = pool()) {
      const Invitation invitation(team, workers - 1, *threads);
      team.serve(0);
    } else {
      team.serve(0);
    }
    if (team.error_) {
      std::rethrow_exception(team.error_);
    }
  }

 private:
  /// Where helpers join a team. One that comes late finds no seat, or one in a later team. So a
  /// door is never destroyed, and there are as many as loops have ever run at once.
  struct Door {
    std::atomic<bool> taken = true;
    std::atomic<int> seats = 0;
    std::atomic<int> returned = 0;
    Team* team = nullptr;
    Door* next = nullptr;

    static Door& take() {
      static std::atomic<Door*> newest = nullptr;
      for (Door* door = newest; door != nullptr; door = door->next) {
        if (!door->taken.exchange(true)) {
          return *door;
        }
      }
      auto* const door = new Door;
      while (!newest.compare_exchange_weak(door->next, door)) {
      }
      return *door;
    }

    void enter() {
      for (int seat = seats; seat > 0;) {
        if (seats.compare_exchange_weak(seat, seat - 1)) {
          team->serve(seat);
          ++returned;
          return;
        }
      }
    }
  };

  /// Lets helpers in for as long as it lives, and then waits for those that came.
  class Invitation {
   public:
    Invitation(Team& team, int helpers, Eigen::ThreadPool& threads) : helpers_(helpers) {
      door_.team = &team;
      door_.returned = 0;
      door_.seats = helpers;
      for (int helper = 0; helper < helpers; ++helper) {
        threads.Schedule([door = &door_] { door->enter(); });  // Small enough not to allocate.
      }
    }
    Invitation(const Invitation&) = delete;
    Invitation& operator=(const Invitation&) = delete;
    ~Invitation() {
      const int entered = helpers_ - door_.seats.exchange(0);
      wait_until([&] { return door_.returned == entered; });
      door_.taken = false;
    }

   private:
    Door& door_ = Door::take();
    int helpers_;
  };

  void serve(int worker) {
    const TeamMember member;
    for (Index task = next_++; task < tasks_; task = next_++) {
      attempt(work_, task, worker);
      if (fold_ != nullptr) {
        wait_until([&] { return folded_ == task; });
        attempt(*fold_, task, worker);
        ++folded_;
      }
    }
  }

  void attempt(const Task& step, Index task, int worker) noexcept {
    try {
      if (!failed_) {
        step(task, worker);
      }
    } catch (...) {
      if (!failed_.exchange(true)) {
        error_ = std::current_exception();
      }
    }
  }

  Index tasks_;
  const Task& work_;
  const Task* fold_;
  std::atomic<Index> next_ = 0;
  std::atomic<Index> folded_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

/// Calls `work(task, worker)` for each task. `worker` is below `workers`, and no two calls with
/// the same one overlap, so it can index scratch space. An exception reaches the caller.
template <std::invocable<Index, int> Work>
void parallel_for(int workers, Index tasks, Work&& work) {
  if (workers > 1) {
    Team::run(workers, tasks, std::ref(work), nullptr);
    return;
  }
  for (Index task = 0; task < tasks; ++task) {
    work(task, 0);
  }
}

/// Like `parallel_for`, but each `work(task, worker)` is followed by `fold(task, worker)`, and the
/// folds run one at a time in task order. A sum of per-task parts so has the same bits at any
/// worker count, and needs one buffer a worker rather than one a task.
template <std::invocable<Index, int> Work, std::invocable<Index, int> Fold>
void parallel_reduce(int workers, Index tasks, Work&& work, Fold&& fold) {
  if (workers > 1) {
    const Task in_order = std::ref(fold);
    Team::run(workers, tasks, std::ref(work), &in_order);
    return;
  }
  for (Index task = 0; task < tasks; ++task) {
    work(task, 0);
    fold(task, 0);
  }
}

}  // namespace ravine::detail

// TPC-H Q3 on synthetic tables: the ten unshipped orders of one market that earn the most.
// Three filters, two joins, a group-by and a top 10 by two fields are one graph, with no wait in
// it.
#include <algorithm>
#include <iostream>
#include <kiln/kiln.hpp>
#include <map>

#include "jobs_patterns.hpp"

namespace {

using Ints = kiln::DeviceVec<std::int32_t>;
using Longs = kiln::DeviceVec<std::int64_t>;
using Count = kiln::DeviceScalar<std::int64_t>;
using Result =
    std::vector<std::tuple<std::int64_t, std::int32_t, std::int32_t>>;  // Revenue, date, order.

constexpr std::size_t customers = 1500, orders = 15'000, items = 60'000;
constexpr std::uint8_t market = 2;

template <class T>
kiln::DeviceVec<T> random_below(std::size_t size, std::int64_t end, std::int64_t salt) {
  const auto mixed = (kiln::counting(size) + salt) * 2654435761 % 1'000'003;
  return kiln::cast<T>(mixed * mixed % 999'983 % end).collect();
}

struct Tables {
  Ints customer_key = kiln::cast<std::int32_t>(kiln::counting(customers)).collect();
  kiln::DeviceVec<std::uint8_t> customer_market = random_below<std::uint8_t>(customers, 5, 1);
  Ints order_key = kiln::cast<std::int32_t>(kiln::counting(orders)).collect();
  Ints order_customer = random_below<std::int32_t>(orders, customers, 20'000);
  Ints order_date = random_below<std::int32_t>(orders, 2400, 40'000);
  Ints item_order = random_below<std::int32_t>(items, orders, 100'000);
  Ints item_shipped = random_below<std::int32_t>(items, 2400, 200'000);
  Longs item_price = random_below<std::int64_t>(items, 500'000, 300'000);
  Longs item_discount = random_below<std::int64_t>(items, 11, 400'000);
};

/// The intermediate columns, each with room for its whole table, and how much of them is in use.
class Query {
 public:
  void enqueue(kiln::Queue& queue, const Tables& t, const kiln::DeviceScalar<std::int32_t>& day) {
    jobs::customers_in(queue, t.customer_key, t.customer_market, market, buyer_, buyers_);
    jobs::orders_before(queue, t.order_key, t.order_customer, t.order_date, day, key_, customer_,
                        date_, early_);
    jobs::items_after(queue, t.item_order, t.item_shipped, t.item_price, t.item_discount, day,
                      item_order_, revenue_, late_);

    queue.with_length(early_, [&] {
      kiln::join(queue, customer_, buyer_, row_, {}, wanted_, {kiln::Join::semi, buyers_});
    });
    queue.with_length(wanted_, [&] { kiln::gather(queue, key_, row_, wanted_key_); });
    queue.with_length(late_, [&] {
      kiln::join(queue, item_order_, wanted_key_, item_, order_, pairs_,
                 {kiln::Join::inner, wanted_});
    });

    total_.fill(queue, 0);
    queue.with_length(pairs_, [&] { jobs::add_revenue(queue, item_, order_, revenue_, total_); });
    queue.with_length(wanted_, [&] {
      jobs::earning_orders(queue, row_, total_, key_, date_, group_key_, group_date_, total_,
                           groups_);
    });
    queue.with_length(groups_, [&] {
      kiln::top_k(queue, {kiln::descending(total_), kiln::ascending(group_date_)}, best_);
    });
  }

  Result result() const {
    Result rows;
    for (const std::int64_t at : best_.to_host()) {
      if (at >= 0)
        rows.emplace_back(total_.at(at).to_host(), group_date_.at(at).to_host(),
                          group_key_.at(at).to_host());
    }
    return rows;
  }

 private:
  Ints buyer_ = Ints(customers), item_order_ = Ints(items);
  Ints key_ = Ints(orders), customer_ = key_, date_ = key_, wanted_key_ = key_, group_key_ = key_,
       group_date_ = key_;
  Longs row_ = Longs(orders), total_ = row_, best_ = Longs(10);
  Longs revenue_ = Longs(items), item_ = revenue_, order_ = revenue_;
  Count buyers_, early_, late_, wanted_, pairs_, groups_;
};

Result by_plain_loops(const Tables& t, std::int32_t day) {
  const auto markets = t.customer_market.to_host();
  const auto buyer = t.order_customer.to_host(), date = t.order_date.to_host();
  const auto order = t.item_order.to_host(), shipped = t.item_shipped.to_host();
  const auto price = t.item_price.to_host(), discount = t.item_discount.to_host();
  std::map<std::int32_t, std::int64_t> totals;
  for (std::size_t k = 0; k < items; ++k) {
    if (price[k] > 0 && shipped[k] > day && date[order[k]] < day &&
        markets[buyer[order[k]]] == market)
      totals[order[k]] += price[k] * (100 - discount[k]);
  }
  Result rows;
  for (const auto& [key, total] : totals) rows.emplace_back(total, date[key], key);
  std::ranges::stable_sort(rows, {},
                           [](const auto& row) { return std::pair(-get<0>(row), get<1>(row)); });
  rows.resize(std::min<std::size_t>(rows.size(), 10));
  return rows;
}

}  // namespace

int main() {
  const Tables tables;
  Query query;
  kiln::Queue queue;
  kiln::DeviceScalar<std::int32_t> day;
  const kiln::Graph graph = queue.capture([&] { query.enqueue(queue, tables, day); });
  for (const std::int32_t today : {0, 2, 1200}) {
    day.fill(today);
    graph.replay();
    if (query.result() != by_plain_loops(tables, today)) return 1;
  }
  for (const auto& [revenue, date, order] : query.result())
    std::cout << "order " << order << " of day " << date << " earns " << revenue / 10'000 << '\n';
}

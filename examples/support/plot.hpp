#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <fstream>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "examples/support/plot_axis.hpp"

// Small SVG plots:
//
//     support::Figure figure;
//     figure.add({.title = "Loss", .x_label = "iteration", .log_y = true})
//         .line(iterations, losses, {.label = "training"});
//     figure.save("loss.svg");

namespace support {

/// The text, safe between the tags and within the attributes of XML and HTML.
inline std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      escaped += "&#" + std::to_string(c) + ';';
    } else {
      escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;  // XML has no control characters.
    }
  }
  return escaped;
}

/// A standard container of numbers, or an Eigen vector or vector expression.
template <class T>
concept Numbers = requires(const T& values) { std::vector<double>(values.begin(), values.end()); };

struct PlotOptions {
  std::string title{};
  std::string x_label{};
  std::string y_label{};
  bool log_x = false;
  bool log_y = false;
};

struct SeriesOptions {
  std::string label{};  ///< For the legend. A series without one is left out of it.
  int colour = -1;      ///< A place in the palette; by default, the series' place in its plot.
  bool dashed = false;
};

/// One pair of axes. A value that they cannot show, such as NaN, leaves a gap.
class Plot {
 public:
  static constexpr double width = 480;
  static constexpr double height = 360;

  explicit Plot(PlotOptions options) : options_(std::move(options)) {}

  template <Numbers X, Numbers Y>
  Plot& line(const X& x, const Y& y, SeriesOptions options = {}) {
    return add({Kind::line, copy(x), copy(y), std::move(options)});
  }

  template <Numbers X, Numbers Y>
  Plot& points(const X& x, const Y& y, SeriesOptions options = {}) {
    return add({Kind::points, copy(x), copy(y), std::move(options)});
  }

  /// Shades between two lines.
  template <Numbers X, Numbers Low, Numbers High>
  Plot& band(const X& x, const Low& low, const High& high, SeriesOptions options = {}) {
    Series outline{Kind::band, copy(x), copy(low), std::move(options)};
    const std::vector<double> along = outline.x;
    const std::vector<double> top = copy(high);
    outline.x.insert(outline.x.end(), along.rbegin(), along.rend());
    outline.y.insert(outline.y.end(), top.rbegin(), top.rend());
    return add(std::move(outline));
  }

  void draw(std::ostream& out) const {
    PlotAxis across(options_.log_x);
    PlotAxis up(options_.log_y);
    for (const Series& series : series_) {
      for (std::size_t i = 0; i < series.x.size(); ++i) {
        across.include(series.x[i]);
        up.include(series.y[i]);
      }
    }
    across.finish();
    up.finish();
    const Frame frame{draw_legend(out)};
    draw_axes(out, frame, across, up);
    for (const Series& series : series_) {
      std::vector<Point> places;
      for (std::size_t i = 0; i < series.x.size(); ++i) {
        places.emplace_back(frame.x(across.place(series.x[i])), frame.y(up.place(series.y[i])));
      }
      draw_series(out, series, places);
    }
  }

 private:
  enum class Kind { line, points, band };
  using Point = std::pair<double, double>;

  struct Series {
    Kind kind;
    std::vector<double> x;
    std::vector<double> y;
    SeriesOptions options;
  };

  /// The rectangle within the axes.
  struct Frame {
    static constexpr double left = 72;
    static constexpr double right = width - 18;
    static constexpr double bottom = height - 46;
    double top;

    [[nodiscard]] static double x(double place) { return left + place * (right - left); }
    [[nodiscard]] double y(double place) const { return bottom + place * (top - bottom); }
  };

  template <Numbers Values>
  static std::vector<double> copy(const Values& values) {
    return std::vector<double>(values.begin(), values.end());
  }

  Plot& add(Series series) {
    if (series.x.size() != series.y.size()) {
      throw std::invalid_argument("a series to plot needs as many y values as x values");
    }
    if (series.options.colour < 0) {
      series.options.colour = static_cast<int>(series_.size());
    }
    series_.push_back(std::move(series));
    return *this;
  }

  static void text(std::ostream& out, double x, double y, std::string_view words,
                   std::string_view attributes) {
    out << "<text x='" << x << "' y='" << y << "' " << attributes << '>' << escape_markup(words)
        << "</text>\n";
  }

  /// Above the axes, where it hides no data. Returns the height that it and the title take.
  double draw_legend(std::ostream& out) const {
    text(out, Frame::left, 22, options_.title, "font-size='15' font-weight='bold'");
    double x = Frame::right;
    double y = 22;
    for (const Series& series : series_) {
      if (series.options.label.empty()) {
        continue;
      }
      const double room = 32 + 6.6 * static_cast<double>(series.options.label.size());
      if (x + room > width) {
        x = Frame::left;
        y += 18;
      }
      draw_series(out, series,
                  series.kind == Kind::points ? std::vector<Point>{{x + 9, y - 4}}
                  : series.kind == Kind::line
                      ? std::vector<Point>{{x, y - 4}, {x + 18, y - 4}}
                      : std::vector<Point>{{x, y}, {x + 18, y}, {x + 18, y - 9}, {x, y - 9}});
      text(out, x + 23, y, series.options.label, "");
      x += room;
    }
    return y + 10;
  }

  void draw_axes(std::ostream& out, const Frame& frame, const PlotAxis& across,
                 const PlotAxis& up) const {
    for (const auto& [place, label] : across.ticks()) {
      out << "<path stroke='#e6e6e6' d='M" << Frame::x(place) << ' ' << frame.top << 'V'
          << Frame::bottom << "'/>";
      text(out, Frame::x(place), Frame::bottom + 16, label, "text-anchor='middle'");
    }
    for (const auto& [place, label] : up.ticks()) {
      out << "<path stroke='#e6e6e6' d='M" << Frame::left << ' ' << frame.y(place) << 'H'
          << Frame::right << "'/>";
      text(out, Frame::left - 6, frame.y(place) + 4, label, "text-anchor='end'");
    }
    out << "<path stroke='#888' fill='none' d='M" << Frame::left << ' ' << frame.top << 'V'
        << Frame::bottom << 'H' << Frame::right << "'/>\n";
    text(out, Frame::x(0.5), height - 10, options_.x_label, "text-anchor='middle'");
    text(out, -frame.y(0.5), 16, options_.y_label, "text-anchor='middle' transform='rotate(-90)'");
  }

  static void draw_series(std::ostream& out, const Series& series,
                          const std::vector<Point>& places) {
    constexpr std::array palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#7b4fa3", "#555555"};
    const char* const colour = palette.at(series.options.colour % palette.size());
    if (series.kind == Kind::band) {
      out << "<path opacity='0.25' fill='" << colour;
    } else {
      out << "<path fill='none' stroke-linecap='round' stroke-linejoin='round' stroke='" << colour
          << (series.kind == Kind::points ? "' opacity='0.6' stroke-width='4.5"
                                          : "' stroke-width='2")
          << (series.options.dashed ? "' stroke-dasharray='5 5" : "");
    }
    out << "' d='";
    std::set<std::pair<long, long>> covered;  // One point a pixel keeps the file small.
    char command = 'M';
    for (const auto& [x, y] : places) {
      if (!std::isfinite(x + y)) {
        command = series.kind == Kind::band ? command : 'M';
      } else if (series.kind != Kind::points) {
        out << std::exchange(command, 'L') << x << ' ' << y;
      } else if (covered.emplace(std::lround(x), std::lround(y)).second) {
        out << 'M' << x << ' ' << y << "h.01";
      }
    }
    out << "'/>\n";
  }

  PlotOptions options_;
  std::vector<Series> series_;
};

/// Plots in a grid, filled row by row.
class Figure {
 public:
  explicit Figure(std::size_t columns = 2) : columns_(std::max<std::size_t>(columns, 1)) {}

  /// The reference stays valid as more plots are added.
  Plot& add(PlotOptions options) { return plots_.emplace_back(std::move(options)); }

  /// One `<svg>` element, for a file or for an HTML page.
  [[nodiscard]] std::string svg() const {
    const auto extent = [](std::size_t count, double size) {
      return count * static_cast<std::size_t>(size);
    };
    const std::size_t width = extent(std::min(columns_, plots_.size()), Plot::width);
    const std::size_t height = extent((plots_.size() + columns_ - 1) / columns_, Plot::height);
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out.precision(4);
    out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width << "' height='" << height
        << "' viewBox='0 0 " << width << ' ' << height << "' fill='#222' font-size='12'"
        << " font-family='Helvetica, Arial, sans-serif'>\n"
        << "<rect width='100%' height='100%' fill='white'/>\n";
    for (std::size_t i = 0; i < plots_.size(); ++i) {
      out << "<g transform='translate(" << extent(i % columns_, Plot::width) << ' '
          << extent(i / columns_, Plot::height) << ")'>\n";
      plots_[i].draw(out);
      out << "</g>\n";
    }
    out << "</svg>\n";
    return out.str();
  }

  void save(const std::string& path) const {
    std::ofstream file(path);
    if (!(file << svg() << std::flush)) {
      throw std::runtime_error("cannot write the picture to " + path);
    }
  }

 private:
  std::size_t columns_;
  std::deque<Plot> plots_;
};

}  // namespace support

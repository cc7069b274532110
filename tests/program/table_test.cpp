#include "examples/tabular/table.hpp"

#include <array>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ravine/core/random.hpp>

#include "examples/tabular/column.hpp"
#include "examples/tabular/number.hpp"
#include "examples/tabular/text.hpp"
#include "tests/support/test.hpp"

namespace table_test {

using tabular::Table;
using Names = std::vector<std::string>;
using Values = std::vector<double>;

std::string refusal(std::string_view text) {
  return support::message_of<std::runtime_error>([&] {
    const Table table(text);
    for (std::size_t column = 0; column < table.columns(); ++column) {
      if (holds_numbers(table, column)) {
        read_numbers(table, column);
      }
    }
  });
}

TEST_CASE("a table reads the same in each way that people save it") {
  const std::string text = GENERATE(
      as<std::string>{}, "size,kind,cost\n1.5,a b,-1200.25\n2,c,3\n0.25,c,4\n",
      "\xEF\xBB\xBFsize,kind,cost\r\n1.5,a b,-1200.25\r\n2,c,3\r\n0.25,c,4",
      "size,kind,cost\r1.5,a b,-1200.25\r2,c,3\r0.25,c,4\r",
      "size;kind;cost\n1,5;a b;-1200,25\n2;c;3\n0,25;c;4\n",
      "size;kind;cost;;,,\n1,5;a b;-1.200,25;;\n2;c;3;;,\n0,25;c;4;;\n;;;;,,\n",
      "size\tkind\tcost\n1,5\ta b\t-1\xC2\xA0"
      "200,25\n2\tc\t3\n0,25\tc\t4\n",
      "size kind cost\n1.5\ta b\t-1200.25\n2\tc\t3\n0.25\tc\t4\n",
      "  size kind  cost\n  1.5  \"a b\" -1200.25 \n  2 c\t3\n  .25 c 4\n",
      "size kind cost\n1,5 \"a b\" -1200,25\n2 c 3\n0,25 c 4\n",
      "size|kind|cost\n1.5|a b|-1200.25\n2|c|3\n0.25|c|4\n",
      "# \"size\",\"kind\",\"cost\"\n1.5 ,a b ,-1200.25 \n2 ,c ,3 \n0.25 ,c ,4 \n",
      "size, kind, cost,\n\"1,5\", a b, \"-1200,25\",\n2, c, 3,\n\"0,25\", c, 4,\n",
      "Costs, March,\n,,\nsize,kind,cost\n\n1.5,a b,\"(1,200.25)\"\n,,\n2,c,3\n0.25,c,4\n",
      "# Saved: 2020\n# By: a, b\nsize,kind,cost\n1.5,a b,-1200.25\n# later\n2,c,3\n0.25,c,4\n",
      "sep=;\nsize;kind;cost\nm;;EUR\n1.5;a b;1200.25-\n2;c;+3\n0.25;c;4e0\n",
      "size,kind,cost\n1.5 m,a b,-$1200.25\n2 m,c,$3\n0.25 m,c,$4\n3.75 m,Total,-$1193.25\n",
      "```csv\nsize,kind,cost\n1.5,a b,\xE2\x88\x92"
      "1200.25\nsize,kind,cost\n2,c,3\n0.25,c,4\n```\n");
  CAPTURE(text);
  const Table table(text);
  REQUIRE(table.names() == Names{"size", "kind", "cost"});
  CHECK(holds_numbers(table, 0));
  CHECK(!holds_numbers(table, 1));
  CHECK(read_numbers(table, 0).values == Values{1.5, 2, 0.25});
  CHECK(read_labels(table, 1).labels == Names{"a b", "c"});
  CHECK(read_numbers(table, 2).values == Values{-1200.25, 3, 4});
}

TEST_CASE("a table without a header loses no row") {
  const std::string text = GENERATE(as<std::string>{}, "1,2,3\n4,5,6\n", "A title\n\n1 2 3\n4 5 6",
                                    "1,?,a\n4,5,b\n", "1\n4\n", "# comment\n1;2,5\n4;5,5\n");
  CAPTURE(text);
  const Table table(text);
  CHECK(!table.has_header());
  CHECK(read_numbers(table, 0).values == Values{1, 4});
}

TEST_CASE("headers of numbers, and those of pandas and R, are headers") {
  CHECK(Table("0,1,2\n0.5,1,3\n1.5,2,2\n").names() == Names{"0", "1", "2"});
  CHECK(Table("400,410,420,fat\n0.5,1,3,7\n1.5,2,2,8\n").names().back() == "fat");
  CHECK(Table(",x,y\n0,5,3\n1,2,2\n").names() == Names{"", "x", "y"});
  CHECK(Table("\"x\" \"y\"\n\"1\" 5 3\n\"2\" 2 2\n").names() == Names{"", "x", "y"});
  CHECK(Table("colour,sort\nred,a\nblue,b\nred,b\n").has_header());
  CHECK(!Table("red,a\nblue,b\nred,b\n").has_header());
}

TEST_CASE("an ambiguous or damaged table is refused, with the line and the cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"a;b\n1;2\n1.234;5\n", "line 3, column \"a\": \"1.234\" could have a decimal mark or"},
      {"a\tb\n1,234\t5\n", "line 2, column \"a\": \"1,234\" could have"},
      {"a;b\n0,5;987\n0,7;1,360\n", "line 3, column \"b\": \"1,360\" could have"},
      {"x\n1,5\n2,5\n", "line 2 could be two columns"},
      {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"},
      {"a,b\n1,2\n4,5,5\n6,7\n", "line 3 has 3 cells"},
      {"a,b,c\n1,2\n4,5\n6,7\n", "line 1 has 3 cells"},
      {"a,b\n1,\"x\n2,y\n3,z\n", "line 2 opens a quote"},
      {"a,b\n1,\"x\n2,\"y\"\n3,z\n", "line 2 opens a quote"},
      {"a,b\n1,2\n\"3\n\",1\n4,about 5\n6,7\n", "line 5, column \"b\": \"about 5\" is not"},
      {"a,b\n1,2\n3,inf\n4,5\n6,7\n", "line 3, column \"b\": \"inf\" is not a finite"},
      {"a,b\n1,2\n3,4%\n5,6\n", "line 3, column \"b\": \"4%\" has another unit"},
      {"oops,2\n3,4\n5,6\n", "line 1 has both words and numbers"},
      {"a,b\n", "no rows of data"},
      {"\n\n", "empty"},
      {"\xFF\xFEx", "UTF-16"},
      {std::string("a\0,\0b\0", 6), "UTF-16"},
      {std::string("PK\3\4\0\0", 6), "a workbook"},
  }));
  CAPTURE(text, refusal(text));
  CHECK(refusal(text).find(cause) != std::string::npos);
}

TEST_CASE("the format's fields settle what is ambiguous") {
  tabular::Format format;
  format.decimal = ',';
  CHECK(read_numbers(Table("a;b\n1.234;5\n", format), 0).values == Values{1234});
  format.separator = ';';
  CHECK(read_numbers(Table("x\n1,5\n2,5\n", format), 0).values == Values{1.5, 2.5});
  format.header = 1;
  CHECK(Table("7;3\n1;2\n", format).names() == Names{"7", "3"});
}

TEST_CASE("missing cells are counted, by their value as well as by their spelling") {
  tabular::Format format;
  format.missing = {"-200", "gone"};
  const Table table("a;b\n1,5;x\n-200,0;GONE\n;NA\nn/a;none\n-;X\nGone;?\n", format);
  CHECK(read_numbers(table, 0).missing == 5);
  CHECK(read_labels(table, 1).missing == 3);
}

TEST_CASE("names and labels match in any letter case, but short codes do not") {
  const Table table("Flow_Rate,\xC3\x89tat,2\n1,Yes,Aa\n2,yes,AA\n3,Yes,AA\n");
  CHECK(table.find("flow rate") == 0);
  CHECK(table.find("\xC3\xA9TAT") == 1);
  CHECK(table.find("1") == 0);
  CHECK(table.find("2") == 2);
  CHECK(read_labels(table, 1).labels == Names{"Yes"});
  CHECK(read_labels(table, 2).labels == Names{"AA", "Aa"});
  CHECK_THROWS_AS(table.find("4"), std::runtime_error);
}

TEST_CASE("a cell keeps its spelling and its value, whether it is held as a number or as text") {
  Names cells{"0",
              "-0",
              "007",
              "+1",
              ".5",
              "5.",
              "1E5",
              "1e-05",
              "0.5e+01",
              "-",
              "1..",
              "1-2",
              "1.2.3",
              "1,234",
              "-12.345",
              "0,125",
              "1234.567",
              "12345678",
              "1234567890123456789"};
  ravine::Random random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::array<char, 64> text{};
    const double value = random.uniform(-1, 1) * std::pow(10, random.below(14) - 3);
    std::snprintf(text.data(), text.size(), trial % 3 == 0 ? "%.*e" : "%.*f",
                  static_cast<int>(random.below(20)), value);
    std::replace(text.begin(), text.end(), '.', trial % 2 == 0 ? '.' : ',');
    cells.emplace_back(text.data());
  }
  std::string text = "a;b\n1;1\n";
  for (const std::string& cell : cells) {
    text += cell + ";1\n";
  }
  const Table table(text, {';', 0, 1, {}});
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (std::size_t row = 1; row < table.rows(); ++row) {
    const tabular::Number expected = tabular::read_number(cells[row - 1]);
    const tabular::Number held = table.cells(0).number(row);
    REQUIRE(table.cell(row, 0) == cells[row - 1]);
    REQUIRE(
        (same(held.with_point, expected.with_point) && same(held.with_comma, expected.with_comma)));
  }
}

TEST_CASE("a record may be cut anywhere by the end of a block") {
  const std::string filler(200, 'x');
  const std::string last = "7,\"a\r\n\"\"b\"\r\n";
  std::string rows;
  for (int row = 0; row < 1200; ++row) {
    rows += "1," + filler + "\r\n";
  }
  for (std::size_t cut = 0; cut <= last.size(); ++cut) {
    std::string text = "n,text\r\n" + rows + "2,";
    text.append(2 * tabular::Window::block - cut - text.size() - 2, 'y')
        .append("\r\n" + last + "8,c");
    const Table table(text);
    REQUIRE(table.rows() == 1203);
    CHECK(table.cell(1201, 1) == "a\r\n\"b");
    CHECK(table.line(1202) == 1205);
  }
}

TEST_CASE("what stands far down a table counts as it does near the top") {
  std::string rows = "a,b\n";
  for (int row = 0; row < 1500; ++row) {
    rows += tabular::words(row, ",1.5\n");
  }
  Table table(rows + "\n# note\na,b\n3,NA\nTotal,9\n");
  CHECK(table.rows() == 1501);
  CHECK(table.line(1500) == 1505);
  CHECK(take_numbers(table, 1).missing == 1);
  CHECK(refusal(rows + "4\n5,6\n").starts_with("line 1502 has 1 cell"));
  CHECK(refusal(rows + "4,\"x\n5,6\n").starts_with("line 1502 opens a quote"));
}

TEST_CASE("any text is either read or refused") {
  ravine::Random random(3);
  constexpr std::string_view alphabet = "0011223,,,;;\t  ..\n\n\n\r\"#-ae(%)\xC3\xA9";
  int read = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text(random.below(40), ' ');
    for (char& c : text) {
      c = alphabet[random.below(alphabet.size())];
    }
    read += refusal(text) == "(nothing was thrown)" ? 1 : 0;
  }
  CHECK(read > 40);
}

TEST_CASE("the cells of csv-spectrum are as published", "[data]") {
  const auto data = support::data_dir();
  if (!data) {
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(*data / "csv-spec/csvs")) {
    CAPTURE(entry.path());
    const Table table = tabular::read_table(entry.path());
    nlohmann::json rows;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (std::size_t column = 0; column < table.columns(); ++column) {
        rows[row][table.names()[column]] = table.cell(row, column);
      }
    }
    std::ifstream expected(*data / "csv-spec/json" / entry.path().stem().concat(".json"));
    CHECK(rows.dump() == nlohmann::json::parse(expected).dump());
  }
}

TEST_CASE("real tables have their published sizes", "[data]") {
  const auto [name, rows, columns] =
      GENERATE(table<std::string, std::size_t, std::size_t>({{"yacht_hydrodynamics.data", 308, 7},
                                                             {"Concrete_Data.csv", 1030, 9},
                                                             {"airfoil_self_noise.dat", 1503, 6},
                                                             {"abalone.data", 4177, 9},
                                                             {"AirQualityUCI.csv", 9357, 15},
                                                             {"CCPP.csv", 9568, 5},
                                                             {"housing.csv", 20640, 10},
                                                             {"CASP.csv", 45730, 10},
                                                             {"iris.data", 150, 5},
                                                             {"digits.csv", 1797, 65}}));
  if (const auto data = support::data_dir()) {
    const Table table = tabular::read_table(*data / "tabular" / name);
    CHECK(table.rows() == rows);
    CHECK(table.columns() == columns);
  }
}

}  // namespace table_test

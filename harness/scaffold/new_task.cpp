#include "harness/scaffold/new_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/scaffold/guesses.hpp"
#include "platform/enum_names.hpp"
#include "platform/errors.hpp"
#include "platform/text.hpp"

namespace tuner::harness {
namespace {

using Kind = Parameter::Kind;
using Words = std::vector<std::string>;

std::string value_for(const Parameter& real) {
  const std::string name = lower_case(real.name);
  if (name.starts_with("eps")) return "1e-5";
  return name == "beta" ? "0.25" : "1.5";
}

class TaskWriter {
 public:
  explicit TaskWriter(const UserKernel& kernel) : kernel_(kernel), guesses_(guess(kernel)) {}

  FileSet write(ReferenceKind reference) const {
    const bool uses_cublas = reference == ReferenceKind::cublas;
    Fields fields{{"name", kernel_.name},
                  {"qualified_name", kernel_.scope + kernel_.name},
                  {"source", std::string(trim(kernel_.source))},
                  {"library_header", uses_cublas ? "#include <cublas_v2.h>\n" : ""},
                  {"libraries", uses_cublas ? "[cublas]" : "[]"}};
    describe_shapes(fields);
    describe_tensors(fields);
    describe_launch(fields);
    if (uses_cublas) describe_product(fields);
    fields.insert({{"own_headers", R"(#include "original.cuh")"},
                   {"launch", fill_template("init/launch.in", fields)},
                   {"adjust_inputs", ""}});
    fields["reference"] =
        fill_template(uses_cublas ? "init/cublas.in" : "init/original.in", fields);
    return {{new_task_file, fill_template("init/task.yaml.in", fields)},
            {"seed.cu", fill_template("init/seed.cu.in", fields)},
            {"task.cu", fill_template("init/task.cu.in", fields)},
            {"original.cuh", fields["source"] + '\n'}};
  }

 private:
  std::string shape_line(const std::function<std::string(std::size_t)>& size_at) const {
    Words entries;
    for (const std::string& size : guesses_.sizes) {
      entries.push_back(fmt::format("{}: {}", size, size_at(entries.size())));
    }
    for (const Parameter& each : kernel_.parameters) {
      if (each.kind == Kind::flag) entries.push_back(each.name + ": true");
    }
    return listed(entries);
  }

  void describe_shapes(Fields& fields) const {
    // About 2^24 elements in all.
    const int bits =
        guesses_.is_product ? 10 : std::max(24 / static_cast<int>(guesses_.sizes.size()), 1);
    const int ragged = std::max(std::min(1 << bits, 4096) / 4 - 23, 3);
    fields["shape"] = shape_line([&](std::size_t) { return std::to_string(1 << bits); });
    fields["ragged_shape"] = shape_line(
        [&](std::size_t index) { return std::to_string(ragged + 6 * static_cast<int>(index)); });
    fields["hidden_shape"] =
        shape_line([&](std::size_t) { return fmt::format("{{from: 2, to: {}}}", ragged); });
    fields["if_ragged"] = guesses_.takes_any_size ? "" : "# ";
    fields["if_knobs"] = guesses_.takes_any_block ? "" : "# ";
    for (const std::string& size : guesses_.sizes) {
      fields["sizes"] +=
          fmt::format("  [[maybe_unused]] const int64_t {0} = shape[\"{0}\"];\n", size);
    }
  }

  void describe_tensors(Fields& fields) const {
    Words inputs;
    Words outputs;
    for (const GuessedTensor& tensor : guesses_.tensors) {
      const std::string type = name_of(tensor.parameter.elements);
      const std::string entry =
          fmt::format(R"({{"{}", tuner::DataType::{}, uint64_t({}), uint64_t({})}})",
                      tensor.parameter.name, type, tensor.rows, tensor.row_elements);
      if (tensor.is_read) inputs.push_back(entry);
      if (tensor.is_written) outputs.push_back(entry);
      if (tensor.is_written) fields.try_emplace("dtype", type);
    }
    fields["inputs"] = listed(inputs, ",\n                     ");
    fields["outputs"] = listed(outputs, ",\n                      ");
    fields["operations"] = guesses_.is_product ? "2.0 * " + listed(guesses_.sizes, " * ") : "0";
    fields["tolerance"] = usual_tolerance(fields["dtype"]);
  }

  void describe_launch(Fields& fields) const {
    const auto axes = [](Words sizes) {
      for (std::string& size : sizes) size = fmt::format("uint32_t({})", size);
      return listed(sizes);
    };
    Words planned;
    Words direct;
    for (const Parameter& each : kernel_.parameters) {
      if (each.kind == Kind::tensor) {
        planned.push_back(fmt::format(R"(tuner::Pointer{{"{}"}})", each.name));
        direct.push_back(
            fmt::format(R"(static_cast<{}*>(buffers.at("{}")))", each.type, each.name));
        continue;
      }
      std::string value = each.kind == Kind::real ? value_for(each) : each.name;
      if (each.kind == Kind::flag) value = fmt::format(R"(shape["{}"])", each.name);
      direct.push_back(fmt::format("static_cast<{}>({})", each.type, value));
      planned.push_back(fmt::format("tuner::scalar({})", direct.back()));
    }
    const auto threads = [&](const char* value) {
      return guesses_.takes_any_block ? fmt::format("  const int64_t threads = {};\n", value) : "";
    };
    fields.insert({{"grid", axes(guesses_.grid)},
                   {"block", axes(guesses_.block)},
                   {"shared_bytes", guesses_.shared_bytes},
                   {"planned_arguments", listed(planned, ",\n                    ")},
                   {"arguments", listed(direct, ",\n      ")},
                   {"knob_threads", threads("THREADS_IN_BLOCK")},
                   {"fixed_threads", threads("256")},
                   {"own_launch",
                    kernel_.launch.empty() ? "" : " Your file had: " + clip(kernel_.launch, 200)}});
  }

  void describe_product(Fields& fields) const {
    const std::vector<GuessedTensor>& tensors = guesses_.tensors;
    if (!guesses_.is_product || !tensors[2].is_written) {
      throw InputError(
          "--reference cublas is for a matrix product, with three tensors and the sizes m, n and "
          "k. "
          "For another library call, leave it out, and edit the reference in task.cu");
    }
    const auto scalar = [&](const char* name, const char* otherwise) {
      const auto found = std::ranges::find_if(kernel_.parameters, [&](const Parameter& each) {
        return each.kind == Kind::real && lower_case(each.name) == name;
      });
      return found == kernel_.parameters.end() ? otherwise : value_for(*found);
    };
    for (std::size_t index = 0; const std::string letter : {"a", "b", "c"}) {
      const Parameter& tensor = tensors[index].parameter;
      fields[letter] = tensor.name;
      fields[letter + "_type"] = std::array{"CUDA_R_16BF", "CUDA_R_16F", "CUDA_R_32F"}.at(
          static_cast<std::size_t>(tensor.elements));
      fields[std::array{"m", "n", "k"}.at(index)] = guesses_.sizes[index];
      ++index;
    }
    fields["alpha"] = scalar("alpha", "1");
    fields["beta"] = scalar("beta", tensors[2].is_read ? "1" : "0");
  }

  const UserKernel& kernel_;
  Guesses guesses_;
};

}  // namespace

std::string usual_tolerance(const std::string& dtype) {
  const Fields tolerances{{"bf16", "0.02"}, {"fp16", "0.003"}, {"fp32", "1.0e-4"}};
  return tolerances.at(dtype);
}

FileSet make_task(const UserKernel& kernel, ReferenceKind reference) {
  return TaskWriter(kernel).write(reference);
}

}  // namespace tuner::harness

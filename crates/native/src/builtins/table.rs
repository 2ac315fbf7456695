//! Every builtin. The differential test calls each entry with awkward arguments, so a new one is
//! tested by being here.

use std::cmp::Ordering;

use super::arithmetic::{
    self, binary, bitwise, finite_binary, float_divmod, int_divmod, math, math_binary, to_int,
    unary, with_float,
};
use super::comparisons::{self, equality, identity, order, truth};
use super::strings::{self, has_affix, is_all, of_ascii, or_bytes, position, with_str};
use super::{
    Builtin, Gives, Kernel, containers, conversions, formatting, iteration, json, reductions,
    subscripts,
};
use crate::{Value, Vector};

const fn plain(name: &'static str, kernel: Kernel) -> Builtin {
    Builtin { name, iterates: false, gives: Gives::Value, kernel }
}

const fn iterating(name: &'static str, kernel: Kernel) -> Builtin {
    Builtin { name, iterates: true, gives: Gives::Value, kernel }
}

impl Builtin {
    const fn giving(self, gives: Gives) -> Self {
        Self { gives, ..self }
    }
}

pub(super) static BUILTINS: &[Builtin] = &[
    // Syntax, and the parts of functions that the translator puts together.
    plain("<tuple>", containers::build_tuple),
    plain("<list>", containers::build_list).giving(Gives::NewList),
    plain("<dict>", containers::build_dict),
    plain("<named>", containers::name_fields),
    plain("<group>", containers::group),
    iterating("<unpack>", containers::unpack),
    plain("<slice>", subscripts::slice),
    plain("<field>", subscripts::field),
    plain("<concat>", strings::concat),
    plain("<isinstance>", comparisons::is_instance),
    plain("<str>", |_, a| a.first().filter(|text| matches!(text, Vector::Strs(_))).cloned()),
    plain("<scalar>", |_, a| {
        a.first().filter(|one| !matches!(one.at(0), Value::Many(..))).cloned()
    }),
    plain("<accumulate>", reductions::accumulate),
    plain("<sorted>", reductions::sorted_by).giving(Gives::NewList),
    plain("<min>", |c, a| reductions::extreme_by(c, a, Ordering::Less)),
    plain("<max>", |c, a| reductions::extreme_by(c, a, Ordering::Greater)),
    // Operators.
    plain("operator.add", arithmetic::add),
    plain("operator.iadd", arithmetic::add_in_place),
    plain("operator.sub", |c, a| binary(c, a, i64::checked_sub, |a, b| Some(a - b))),
    plain("operator.mul", arithmetic::multiply),
    plain("operator.truediv", arithmetic::divide),
    plain("operator.floordiv", |c, a| {
        binary(c, a, |a, b| Some(int_divmod(a, b)?.0), |a, b| Some(float_divmod(a, b)?.0))
    }),
    plain("operator.mod", |c, a| {
        binary(c, a, |a, b| Some(int_divmod(a, b)?.1), |a, b| Some(float_divmod(a, b)?.1))
    }),
    plain("operator.pow", |c, a| {
        binary(c, a, arithmetic::int_power, |a, b| finite_binary(a, b, f64::powf))
    }),
    plain("operator.and_", |c, a| bitwise(c, a, |a, b| a & b)),
    plain("operator.or_", |c, a| bitwise(c, a, |a, b| a | b)),
    plain("operator.xor", |c, a| bitwise(c, a, |a, b| a ^ b)),
    plain("operator.lshift", |c, a| binary(c, a, arithmetic::shift_left, |_, _| None)),
    plain("operator.rshift", |c, a| binary(c, a, arithmetic::shift_right, |_, _| None)),
    plain("operator.neg", |c, a| unary(c, a, i64::checked_neg, |float| Some(-float))),
    plain("operator.not_", |c, a| truth(c, a, false)),
    plain("operator.is_", |c, a| identity(c, a, true)),
    plain("operator.is_not", |c, a| identity(c, a, false)),
    plain("operator.eq", |c, a| equality(c, a, true)),
    plain("operator.ne", |c, a| equality(c, a, false)),
    plain("operator.lt", |c, a| order(c, a, Ordering::is_lt)),
    plain("operator.le", |c, a| order(c, a, Ordering::is_le)),
    plain("operator.gt", |c, a| order(c, a, Ordering::is_gt)),
    plain("operator.ge", |c, a| order(c, a, Ordering::is_ge)),
    plain("operator.contains", comparisons::contains),
    plain("operator.getitem", subscripts::item),
    // Built-in functions.
    plain("abs", |c, a| unary(c, a, i64::checked_abs, |float| Some(float.abs()))),
    iterating("all", |c, a| reductions::look_for(c, a, false)),
    iterating("any", |c, a| reductions::look_for(c, a, true)),
    plain("bool", |c, a| truth(c, a, true)),
    plain("chr", conversions::chr),
    iterating("dict", containers::dict),
    iterating("enumerate", iteration::enumerate).giving(Gives::Iterator),
    plain("float", conversions::float),
    plain("format", formatting::format),
    plain("int", conversions::int),
    iterating("iter", iteration::iter).giving(Gives::Iterator),
    plain("len", subscripts::len),
    iterating("list", containers::list).giving(Gives::NewList),
    iterating("max", |c, a| reductions::extreme(c, a, Ordering::Greater)),
    iterating("min", |c, a| reductions::extreme(c, a, Ordering::Less)),
    plain("ord", conversions::ord),
    plain("range", iteration::range),
    plain("repr", formatting::repr),
    plain("reversed", iteration::reversed).giving(Gives::Iterator),
    plain("round", arithmetic::round),
    iterating("set", containers::set),
    iterating("sorted", reductions::sorted).giving(Gives::NewList),
    plain("str", formatting::str),
    iterating("sum", reductions::sum),
    iterating("tuple", containers::tuple),
    iterating("zip", iteration::zip).giving(Gives::Iterator),
    // Modules.
    iterating("itertools.combinations", iteration::combinations).giving(Gives::Iterator),
    iterating("itertools.pairwise", iteration::pairwise).giving(Gives::Iterator),
    plain("json.loads", json::loads),
    plain("math.acos", |c, a| math(c, a, f64::acos)),
    plain("math.asin", |c, a| math(c, a, f64::asin)),
    plain("math.atan", |c, a| math(c, a, f64::atan)),
    plain("math.atan2", |c, a| math_binary(c, a, f64::atan2)),
    plain("math.ceil", |c, a| to_int(c, a, f64::ceil)),
    plain("math.cos", |c, a| math(c, a, f64::cos)),
    plain("math.degrees", |c, a| math(c, a, f64::to_degrees)),
    plain("math.exp", |c, a| math(c, a, f64::exp)),
    plain("math.fabs", |c, a| math(c, a, f64::abs)),
    plain("math.floor", |c, a| to_int(c, a, f64::floor)),
    plain("math.isfinite", |c, a| with_float(c, a, |float| Some(float.is_finite()))),
    plain("math.isinf", |c, a| with_float(c, a, |float| Some(float.is_infinite()))),
    plain("math.isnan", |c, a| with_float(c, a, |float| Some(float.is_nan()))),
    plain("math.log", arithmetic::log),
    plain("math.log10", |c, a| math(c, a, f64::log10)),
    plain("math.log2", |c, a| math(c, a, f64::log2)),
    plain("math.pow", |c, a| math_binary(c, a, f64::powf)),
    plain("math.radians", |c, a| math(c, a, f64::to_radians)),
    plain("math.sin", |c, a| math(c, a, f64::sin)),
    plain("math.sqrt", |c, a| math(c, a, f64::sqrt)),
    plain("math.tan", |c, a| math(c, a, f64::tan)),
    plain("math.tanh", |c, a| math(c, a, f64::tanh)),
    plain("math.trunc", |c, a| to_int(c, a, f64::trunc)),
    // Methods.
    plain(".capitalize", |c, a| of_ascii(c, a, strings::capitalize)),
    plain(".count", subscripts::count),
    plain(".decode", |_, a| strings::recode(a, false)),
    plain(".encode", |_, a| strings::recode(a, true)),
    plain(".endswith", |c, a| {
        or_bytes(c, a, |c, a| has_affix(c, a, |text, end| text.ends_with(end)))
    }),
    plain(".find", |c, a| with_str(c, a, |text, part| Some(position(text, text.find(part))))),
    plain(".get", subscripts::get),
    plain(".index", |c, a| {
        with_str(c, a, |text, part| Some(position(text, Some(text.find(part)?))))
    }),
    plain(".isalnum", |c, a| is_all(c, a, u8::is_ascii_alphanumeric)),
    plain(".isalpha", |c, a| is_all(c, a, u8::is_ascii_alphabetic)),
    plain(".isdigit", |c, a| is_all(c, a, u8::is_ascii_digit)),
    plain(".isnumeric", |c, a| is_all(c, a, u8::is_ascii_digit)),
    plain(".items", |_, a| containers::view(a, None)),
    iterating(".join", strings::join),
    plain(".keys", |_, a| containers::view(a, Some(0))),
    plain(".lower", |c, a| strings::change_case(c, a, false)),
    plain(".lstrip", |c, a| strings::strip(c, a, true, false)),
    plain(".partition", strings::partition),
    plain(".removeprefix", |c, a| {
        with_str(c, a, |text, start| {
            Some(text.part(|text| text.strip_prefix(start).unwrap_or(text)))
        })
    }),
    plain(".removesuffix", |c, a| {
        with_str(c, a, |text, end| Some(text.part(|text| text.strip_suffix(end).unwrap_or(text))))
    }),
    plain(".replace", |c, a| or_bytes(c, a, strings::replace)),
    plain(".rfind", |c, a| with_str(c, a, |text, part| Some(position(text, text.rfind(part))))),
    plain(".rsplit", |c, a| strings::split_some(c, a, true)).giving(Gives::NewList),
    plain(".rstrip", |c, a| strings::strip(c, a, false, true)),
    plain(".split", |c, a| or_bytes(c, a, strings::split)).giving(Gives::NewList),
    plain(".startswith", |c, a| {
        or_bytes(c, a, |c, a| has_affix(c, a, |text, start| text.starts_with(start)))
    }),
    plain(".strip", |c, a| strings::strip(c, a, true, true)),
    plain(".upper", |c, a| strings::change_case(c, a, true)),
    plain(".values", |_, a| containers::view(a, Some(1))),
    plain(".zfill", strings::zfill),
];

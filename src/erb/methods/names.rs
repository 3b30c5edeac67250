//! What is known of Ruby's methods by their names alone, whether or not they are provided.

use crate::erb::object::Kind;

/// The public methods of every object on a Puppet server. The lists below leave them out.
const OF_OBJECT: &str = "\
    ! != !~ <=> == === =~ __id__ __send__ class class_def clone daemonize \
    define_singleton_method display dup enum_for eql? equal? extend freeze frozen? hash inspect \
    instance_eval instance_exec instance_of? instance_variable_defined? instance_variable_get \
    instance_variable_set instance_variables is_a? itself kind_of? meta_def meta_eval meta_undef \
    method methods nil? object_id private_methods protected_methods public_method public_methods \
    public_send remove_instance_variable respond_to? send singleton_class singleton_method \
    singleton_methods taint tainted? tap then to_enum to_json to_pson to_s to_yaml trust untaint \
    untrust untrusted? yield_self";

const OF_KERNEL: &str = "\
    Array Complex DelegateClass Digest Float Hash Integer JSON PSON Pathname Rational String URI \
    _ __callee__ __dir__ __method__ ` abort at_exit autoload autoload? binding block_given? \
    caller caller_locations catch eval exec exit exit! fail fork format gem gem_original_require \
    gets global_variables initialize initialize_clone initialize_copy initialize_dup iterator? j \
    jj lambda load local_variables loop method_missing n_ open p pp print printf proc putc puts \
    raise rand readline readlines require require_relative respond_to_missing? select \
    set_trace_func singleton_method_added singleton_method_removed singleton_method_undefined \
    sleep spawn sprintf srand syscall system test throw trace_var trap untrace_var warn";

const OF_ENUMERABLE: &str = "\
    all? any? chain chunk chunk_while collect collect_concat compact count cycle detect drop \
    drop_while each_cons each_entry each_slice each_with_index each_with_object entries filter \
    filter_map find find_all find_index first flat_map grep grep_v group_by include? inject lazy \
    map max max_by member? min min_by minmax minmax_by none? one? partition reduce reject \
    reverse_each select slice_after slice_before slice_when sort sort_by sum take take_while \
    tally to_a to_h to_set uniq zip";

const OF_STRING: &str = "\
    % * + +@ -@ << [] []= ascii_only? b bytes bytesize byteslice capitalize capitalize! casecmp \
    casecmp? center chars chomp chomp! chop chop! chr clear codepoints concat count crypt delete \
    delete! delete_prefix delete_prefix! delete_suffix delete_suffix! downcase downcase! dump \
    each_byte each_char each_codepoint each_grapheme_cluster each_line empty? encode encode! \
    encoding end_with? force_encoding getbyte grapheme_clusters gsub gsub! hex include? index \
    insert intern length lines ljust lstrip lstrip! match match? next next! oct ord partition \
    prepend replace reverse reverse! rindex rjust rpartition rstrip rstrip! scan scrub scrub! \
    setbyte size slice slice! split squeeze squeeze! start_with? strip strip! sub sub! succ \
    succ! sum swapcase swapcase! to_c to_f to_i to_json_raw to_json_raw_object to_pson_raw \
    to_pson_raw_object to_r to_str to_sym tr tr! tr_s tr_s! undump unicode_normalize \
    unicode_normalize! unicode_normalized? unpack unpack1 upcase upcase! upto valid_encoding? < \
    <= > >= between? clamp";

const OF_ARRAY: &str = "\
    & * + - << [] []= append assoc at bsearch bsearch_index clear collect! combination compact! \
    concat deconstruct delete delete_at delete_if difference dig each each_index empty? fetch \
    fill filter! flatten flatten! index insert intersect? intersection join keep_if last length \
    map! pack permutation pop prepend product push rassoc reject! repeated_combination \
    repeated_permutation replace reverse reverse! rindex rotate rotate! sample select! shift \
    shuffle shuffle! size slice slice! sort! sort_by! to_ary transpose union uniq! unshift \
    values_at |";

const OF_HASH: &str = "\
    < <= > >= [] []= assoc clear compact! compare_by_identity compare_by_identity? \
    deconstruct_keys default default= default_proc default_proc= delete delete_if dig each \
    each_key each_pair each_value empty? except fetch fetch_values filter! flatten has_key? \
    has_value? invert keep_if key key? keys length merge merge! rassoc rehash reject! replace \
    select! shift size slice store to_hash to_proc transform_keys transform_keys! \
    transform_values transform_values! update value? values values_at";

const OF_INTEGER: &str = "\
    % & * ** + +@ - -@ / << >> [] ^ abs abs2 allbits? angle anybits? arg bit_length ceil chr \
    coerce conj conjugate denominator digits div divmod downto even? fdiv finite? floor gcd \
    gcdlcm i imag imaginary infinite? integer? lcm magnitude modulo negative? next nobits? \
    nonzero? numerator odd? ord phase polar positive? pow pred quo rationalize real real? rect \
    rectangular remainder round singleton_method_added size step succ times to_bn to_c to_f to_i \
    to_int to_r truncate upto zero? | ~ < <= > >= between? clamp";

const OF_NIL: &str = "\
    & ^ rationalize to_a to_c to_f to_h to_i to_r |";

pub fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

pub fn is_of_kernel(name: &str) -> bool {
    is_listed(OF_KERNEL, name) || is_listed(OF_OBJECT, name)
}

/// Whether Ruby has this method for the value. A name that no core class has may come from a
/// library, and then that is not known.
pub fn is_method_of(kind: &Kind, name: &str) -> Option<bool> {
    let lists: &[&str] = match kind {
        Kind::Nil => &[OF_NIL],
        Kind::Bool(_) => &["& | ^"],
        Kind::Int(_) => &[OF_INTEGER],
        Kind::Str(_) => &[OF_STRING],
        Kind::Array(_) => &[OF_ARRAY, OF_ENUMERABLE],
        Kind::Hash(_) => &[OF_HASH, OF_ENUMERABLE],
        _ => return None,
    };
    if is_listed(OF_OBJECT, name) || lists.iter().any(|list| is_listed(list, name)) {
        return Some(true);
    }
    let of_others = [OF_ENUMERABLE, OF_STRING, OF_ARRAY, OF_HASH, OF_INTEGER, "unwrap"];
    of_others.iter().any(|list| is_listed(list, name)).then_some(false)
}

/// Whether the method may change its receiver in place.
pub fn changes_receiver(name: &str) -> bool {
    const OTHERS: &str = "<< []= __send__ append clear concat default= delete delete_at delete_if \
        fill insert keep_if pop prepend public_send push replace send shift store unshift update";
    (name.ends_with('!') && name != "!") || is_listed(OTHERS, name)
}

/// Whether a method that changes its receiver gives nil if there was nothing to change.
pub fn is_nil_if_unchanged(name: &str) -> bool {
    const OTHERS: &str = "collect! map! merge! reverse! rotate! sort! sort_by! transform_keys! \
        transform_values!";
    name.ends_with('!') && !is_listed(OTHERS, name)
}

/// Whether the method gives its receiver, or something that the receiver holds.
pub fn hands_on_a_part(name: &str) -> bool {
    is_listed("[] at detect dig each fetch find first last max min to_a to_h unwrap values", name)
}

/// Whether the method may set `$1` and its like.
pub fn sets_last_match(name: &str) -> bool {
    is_listed("!~ === =~ grep gsub gsub! match scan sub sub!", name)
}

/// Whether the method runs code that is given as text, or reaches into the template's variables.
pub fn may_do_anything(name: &str) -> bool {
    const ALL: &str = "__send__ abort binding eval exit extend instance_eval instance_exec \
        instance_variable_set load public_send require require_relative send throw";
    is_listed(ALL, name)
}
